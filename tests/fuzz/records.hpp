// What must hold for any bytes: a reader throws a greyfit error or returns sound records.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace fuzz {

// `prefix` steers the bytes to one format's reader.
void read(const std::string& prefix, const std::uint8_t* data, std::size_t size);

}  // namespace fuzz
