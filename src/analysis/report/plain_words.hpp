// Messages are written for a terminal, where keys and options help. The page's reader has neither.
// page_content passes the whole page through these, so a section need not.
#pragma once

#include "util/json.hpp"

namespace accelbench::report {

/// Whether a word of a message is surely a key, and not the name of a module, a column or a file.
bool is_our_key(std::string_view word);
/// "workload.seq_len" as "sequence length". A key that this version does not know only loses its punctuation.
std::string plain_key(std::string_view key);

/// With keys and options in words, and long figures rounded. Advice that is only an option is left out.
std::string plain_words(std::string message);

/// The same for every string of `page`, but for the user's `own` words and cells that are verbatim.
void put_in_plain_words(Json& page, std::vector<std::string> own);

}  // namespace accelbench::report
