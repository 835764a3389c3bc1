// What is timed against integrate.cpp: the whole library, of which nothing is used.
#include "greyfit/greyfit.hpp"
