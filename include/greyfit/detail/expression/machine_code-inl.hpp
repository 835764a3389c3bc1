/// @file
/// A Kernel's instructions as x86 machine code, if Xbyak is installed. Xbyak only encodes. Values
/// stay in registers for as long as there is room, and then the one that is needed last gives way,
/// which is Belady's rule.
#pragma once

#include "greyfit/detail/expression/kernel.hpp"

#if defined(GREYFIT_CHOOSES_INSTRUCTIONS) && !defined(GREYFIT_NO_XBYAK) && \
    __has_include(<xbyak/xbyak.h>)
#define GREYFIT_GENERATES_CODE

#include <xbyak/xbyak.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace greyfit::detail::expression {

/// A loop over the lanes, one register's width at a time.
class MachineCode : Xbyak::CodeGenerator {
 public:
  /// `places` says where each register of the tape lies. With `uniform`, all lanes share the first
  /// of the kernel's own. @throws Xbyak::Error if the memory cannot be made executable.
  GREYFIT_LAZY MachineCode(std::span<const Instruction> instructions, std::span<const Place> places,
                           InstructionSet set, bool uniform)
      : CodeGenerator(most_bytes * (instructions.size() + 4), Xbyak::DontSetProtectRWE),
        places_(places),
        wide_(set == InstructionSet::avx512),
        held_(wide_ ? 31 : 15),
        holder_(places.size(), -1) {
    for (const double constant :
         {0.0, -0.0, std::bit_cast<double>(~0ULL >> 1), 1.0, 0x1p52 + 1023}) {
      for (int lane = 0; lane < width(); ++lane) {
        dq(std::bit_cast<std::uint64_t>(constant));
      }
    }
    entry = getCurr<decltype(entry)>();
    write_loop(instructions, uniform);
    setProtectModeRE();  // It was writable until now, and is never both.
  }

  void (*entry)(double* const* banks, Index active);

 private:
  using Register = Xbyak::Ymm;

  enum class Constant : std::uint8_t { zero, sign_bit, other_bits, one, exponent_shift };
  enum Test : std::uint8_t { unequal = 4, less = 0x11 };  ///< As vcmppd numbers them.

  static constexpr std::size_t most_bytes = 160;  ///< For an instruction, with loads and stores.
  static constexpr int never = std::numeric_limits<int>::max();

  /// What a register holds.
  struct Held {
    Place value = -1;
    int next_read = never;
    bool unsaved = false;
  };

  /// When an instruction's operands, and last its result, are read next.
  using NextReads = std::array<int, 5>;

  [[nodiscard]] std::vector<NextReads> next_reads(std::span<const Instruction> instructions) const {
    std::vector<NextReads> all(instructions.size());
    std::vector<int> next(places_.size(), never);
    for (auto now = static_cast<int>(instructions.size()); now-- > 0;) {
      const Instruction& instruction = instructions[now];
      all[now].back() = std::exchange(next[instruction.target], never);
      for (int k = 0; k < operand_count(instruction.code); ++k) {
        all[now][k] = next[instruction.operands[k]];
      }
      for (int k = 0; k < operand_count(instruction.code); ++k) {
        next[instruction.operands[k]] = now;
      }
    }
    return all;
  }

  [[nodiscard]] int width() const { return wide_ ? 8 : 4; }
  [[nodiscard]] Xbyak::Reg64 bank(int k) const { return std::array{rbx, r12, r13, r14}[k]; }

  [[nodiscard]] Register vector(int number) const {
    return Register(number, wide_ ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM, 64 * width());
  }
  [[nodiscard]] Register scratch() const { return vector(static_cast<int>(held_.size())); }

  [[nodiscard]] Xbyak::Address memory(Place value) const {
    const Place place = places_[value];
    return ptr[bank(place >> bank_shift) + sizeof(double) * (place & within_bank)];
  }

  /// Five pushes keep the stack aligned for calls.
  GREYFIT_LAZY void write_loop(std::span<const Instruction> instructions, bool uniform) {
    db(0xFA1E0FF3, 4);  // endbr64, which marks where an indirect call may land.
    push(r15);
    mov(r15, rsi);
    for (int k = 0; k < 4; ++k) {
      push(bank(k));
      mov(bank(k), ptr[rdi + sizeof(double*) * k]);
    }
    const std::uint8_t* top = getCurr();
    const std::vector<NextReads> reads = next_reads(instructions);
    for (std::size_t now = 0; now < instructions.size(); ++now) {
      instructions[now].code == Code::call ? write_call(instructions[now])
                                           : write(instructions[now], reads[now]);
    }
    for (int k = uniform ? 1 : 0; k < 4; ++k) {
      add(bank(k), sizeof(double) * width());
    }
    sub(r15, width());
    jg(top);
    for (int k = 4; k-- > 0;) {
      pop(bank(k));
    }
    pop(r15);
    vzeroupper();
    ret();
  }

  void release(int number) {
    const Held held = std::exchange(held_[number], {});
    if (held.value >= 0) {
      holder_[held.value] = -1;
    }
    if (held.unsaved && held.next_read != never) {
      vmovupd(memory(held.value), vector(number));
    }
  }

  /// The register whose value is needed last.
  [[nodiscard]] int idlest() const {
    return static_cast<int>(std::ranges::max_element(held_, {}, &Held::next_read) - held_.begin());
  }

  [[nodiscard]] int vacate() {
    const int number = idlest();
    release(number);
    return number;
  }

  /// The second operand of arithmetic stays in memory, unless it is soon needed again.
  GREYFIT_LAZY void write(Instruction instruction, NextReads reads) {
    const Code code = instruction.code;
    const int count = operand_count(code);
    auto& operands = instruction.operands;
    const bool commutes = code == Code::add || code == Code::multiply || code >= Code::product_plus;
    if (commutes && holder_[operands[0]] < 0 &&
        (holder_[operands[1]] >= 0 || reads[0] > reads[1])) {
      std::swap(operands[0], operands[1]);
      std::swap(reads[0], reads[1]);
    }
    const bool in_memory = (commutes || code == Code::subtract) && holder_[operands[1]] < 0 &&
                           reads[1] >= held_[idlest()].next_read &&
                           std::count(operands.begin(), operands.begin() + count, operands[1]) == 1;
    std::array<int, 4> from{};
    for (int k = 0; k < count; ++k) {  // Those that are in registers already are needed first.
      if (holder_[operands[k]] < 0 && !(k == 1 && in_memory)) {
        const int number = holder_[operands[k]] = vacate();
        held_[number] = {operands[k], -1};
        vmovupd(vector(number), memory(operands[k]));
      }
      from[k] = holder_[operands[k]];
    }
    int to = -1;
    for (int k = 0; k < count; ++k) {
      if (from[k] >= 0) {
        held_[from[k]].next_read = reads[k];
      }
      if (from[k] >= 0 && reads[k] == never) {
        release(to = from[k]);
      }
    }
    to = to < 0 ? vacate() : to;
    const auto encode_with = [&](const Xbyak::Operand& second) {
      encode(code, vector(to), vector(from[0]), second, vector(from[2]), vector(from[3]));
    };
    in_memory ? encode_with(memory(operands[1])) : encode_with(vector(from[1]));
    const bool is_result = places_[instruction.target] >> bank_shift == 1;
    if (is_result) {
      vmovupd(memory(instruction.target), vector(to));
    }
    held_[to] = {instruction.target, reads.back(), !is_result};
    holder_[instruction.target] = to;
  }

  void write_call(const Instruction& instruction) {
    for (int number = 0; number < std::ssize(held_); ++number) {
      release(number);
    }
    mov(edi, static_cast<int>(instruction.operation));
    lea(rsi, memory(instruction.operands[0]));
    lea(rdx, memory(instruction.operands[1]));
    lea(rcx, memory(instruction.target));
    mov(r8, width());
    mov(rax, reinterpret_cast<std::uintptr_t>(&call_in_lanes));
    vzeroupper();
    call(rax);
  }

  [[nodiscard]] Xbyak::Address constant(Constant which) const {
    return ptr[rip + (getCode() + sizeof(double) * width() * static_cast<int>(which))];
  }

  /// Sets the mask, or with none the scratch register.
  void compare(Test test, const Register& x, const Xbyak::Operand& y) {
    wide_ ? vcmppd(k1, x, y, test) : vcmppd(scratch(), x, y, test);
  }

  /// The value where that has held, and else 0.
  void keep(const Register& to, const Xbyak::Operand& value) {
    wide_ ? vmovupd(to | k1 | Xbyak::util::T_z, value) : vandpd(to, scratch(), value);
  }

  /// These instructions overwrite either a factor or the sum.
  void fuse(Code code, const Register& to, const Register& a, const Xbyak::Operand& b,
            const Register& c) {
    if (to == a || (!b.isMEM() && to.getIdx() == b.getIdx())) {
      const Xbyak::Operand& other = to == a ? b : a;
      code == Code::product_plus    ? vfmadd132pd(to, c, other)
      : code == Code::product_minus ? vfmsub132pd(to, c, other)
                                    : vfnmadd132pd(to, c, other);
      return;
    }
    if (to != c) {
      vmovapd(to, c);
    }
    code == Code::product_plus    ? vfmadd231pd(to, a, b)
    : code == Code::product_minus ? vfmsub231pd(to, a, b)
                                  : vfnmadd231pd(to, a, b);
  }

  /// `to` may be any of the operands.
  GREYFIT_LAZY void encode(Code code, const Register& to, const Register& a,
                           const Xbyak::Operand& b, const Register& c, const Register& d) {
    // clang-format off
    switch (code) {
      case Code::copy: return vmovapd(to, a);
      case Code::negate: return vxorpd(to, a, constant(Constant::sign_bit));
      case Code::abs: return vandpd(to, a, constant(Constant::other_bits));
      case Code::sqrt: return vsqrtpd(to, a);
      case Code::add: return vaddpd(to, a, b);
      case Code::subtract: return vsubpd(to, a, b);
      case Code::multiply: return vmulpd(to, a, b);
      case Code::divide: return vdivpd(to, a, b);
      case Code::min: return vminpd(to, vector(b.getIdx()), a);
      case Code::max: return vmaxpd(to, vector(b.getIdx()), a);
      case Code::less:
        compare(less, a, b);
        return keep(to, constant(Constant::one));
      case Code::select:
        compare(unequal, a, constant(Constant::zero));
        return wide_ ? vblendmpd(to | k1, c, b) : vblendvpd(to, c, b, scratch());
      case Code::direction:
        vandpd(to, a, constant(Constant::sign_bit));
        return vorpd(to, to, constant(Constant::one));
      case Code::power_of_two:
        vaddpd(to, a, constant(Constant::exponent_shift));
        return vpsllq(to, to, 52);
      case Code::steep_multiply:
        compare(unequal, vector(b.getIdx()), constant(Constant::zero));
        vmulpd(to, a, b);
        return keep(to, to);
      case Code::products_added:
      case Code::products_subtracted: {
        const Register first = to == c || to == d ? scratch() : to;
        vmulpd(first, a, b);
        return fuse(code == Code::products_added ? Code::product_plus : Code::minus_product, to, c, d, first);
      }
      default: return fuse(code, to, a, b, c);
    }
    // clang-format on
  }

  std::span<const Place> places_;  ///< For the constructor alone, like the rest.
  bool wide_;
  std::vector<Held> held_;
  std::vector<int> holder_;  ///< The register that holds each value, or -1.
};

}  // namespace greyfit::detail::expression

#endif
