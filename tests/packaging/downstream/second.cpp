// Anything that a header defines without `inline` is now defined twice, and the link fails.
#include <greyfit/greyfit.hpp>
