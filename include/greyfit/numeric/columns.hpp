// Kept as an include path of release 0.1. New code has no use for it.
#pragma once

#include "greyfit/core/types.hpp"
