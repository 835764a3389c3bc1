#include "records.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::read("LabVIEW Measurement\nWriter_Version", data, size);
  return 0;
}
