// Linked twice, so anything that a header defines without `inline` makes the link fail.
#include <greyfit/greyfit.hpp>
