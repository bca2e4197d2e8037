// What isa_symbols.sh must reject: a library template, instantiated in an instruction set's object.
#include <algorithm>

namespace accelbench::kernels::leaky {

void sort_values(float* values, int count) { std::sort(values, values + count); }

}  // namespace accelbench::kernels::leaky
