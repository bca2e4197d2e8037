// perf.html is passed around, so it tells nothing of the machines' names and folders.
#pragma once

#include "analysis/suite/csv_table.hpp"

namespace accelbench::suite {

/// Paths and URLs become base names. Unless they are shown, hosts are numbered, or left out if there is one.
CsvTable shareable(CsvTable table, bool shows_hosts);

}  // namespace accelbench::suite
