// It needs only the bodies in detail/core, which take seconds to compile.
#include <greyfit/core/executor.hpp>
#include <string>

int main() {
  const auto square = [](greyfit::Index i) { return std::to_string(i * i); };
  return greyfit::ThreadExecutor{2}.map(4, square).at(3) == "9" ? 0 : 1;
}
