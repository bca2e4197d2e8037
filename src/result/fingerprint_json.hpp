// The `fingerprint` of a result file. docs/results.md describes its form.
#pragma once

#include "job/fingerprint.hpp"
#include "util/fields.hpp"

namespace accelbench {

Json fingerprint_json(const Fingerprint& fingerprint);

/// Throws BadInput if it is damaged. Empty if it is of a later version, whose sketches mean something else.
Fingerprint parse_fingerprint(const Fields& fields);

}  // namespace accelbench
