// Loads, stores and atomic updates.

#include "gpu/addressing.hpp"
#include "gpu/arithmetic.hpp"
#include "gpu/operation.hpp"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <atomic>
#include <cstring>

namespace emulator {
namespace {

using llvm::StringRef;

/// One instruction's access. One such as `ds_read2_b32` has two.
struct Access {
  /// Moves one lane's data between its registers and its bytes of memory.
  using Transfer = std::function<void(Wave&, const Targets&)>;

  Address address;
  unsigned size;
  Effect effect;
  Transfer transfer;
};

/// What the end of a load's or a store's mnemonic says, such as `ubyte_d16_hi`.
struct Datum {
  unsigned size = 0; ///< Zero if the name is unknown.
  bool is_signed = false;
  Field field; ///< The part of the register that holds a narrow datum.

  explicit Datum(StringRef name) {
    if (const bool is_high = name.consume_back("_d16_hi"); is_high || name.consume_back("_d16"))
      field = {.offset = is_high ? 16U : 0U, .width = 16};
    is_signed = name == "sbyte" || name == "sshort" || name == "i8" || name == "i16";
    size = llvm::StringSwitch<unsigned>(name)
               .Cases({"byte", "ubyte", "sbyte", "b8", "u8", "i8"}, 1)
               .Cases({"short", "ushort", "sshort", "b16", "u16", "i16"}, 2)
               .Cases({"dword", "b32"}, 4)
               .Cases({"dwordx2", "b64"}, 8)
               .Cases({"dwordx3", "b96"}, 12)
               .Cases({"dwordx4", "b128"}, 16)
               .Default(0);
  }
};

Access::Transfer load_into(unsigned first, const Datum& datum) {
  return [first, datum](Wave& wave, const Targets& targets) {
    for (std::size_t word = 0; word < datum.size / 4; ++word)
      for_each_lane(wave.exec(), [&, &lanes = wave.vector(first + word)](unsigned lane) {
        std::memcpy(&lanes[lane], targets.of_lane[lane] + (4 * word), 4);
      });
    if (datum.size < 4)
      for_each_lane(wave.exec(), [&, &lanes = wave.vector(first)](unsigned lane) {
        i32 word = 0;
        std::memcpy(&word, targets.of_lane[lane], datum.size);
        word = datum.is_signed ? extract_bits(word, 0, 8 * datum.size) : word;
        // With SRAM ECC, as on these GPUs, a load into half of a register clears the other half.
        lanes[lane] = (word << datum.field.offset) & datum.field.mask();
      });
  };
}

Access::Transfer store_from(unsigned first, const Datum& datum) {
  return [first, datum](Wave& wave, const Targets& targets) {
    for (std::size_t word = 0; word < datum.size / 4; ++word)
      for_each_lane(wave.exec(), [&, &lanes = wave.vector(first + word)](unsigned lane) {
        std::memcpy(targets.of_lane[lane] + (4 * word), &lanes[lane], 4);
      });
    if (datum.size < 4)
      for_each_lane(wave.exec(), [&, &lanes = wave.vector(first)](unsigned lane) {
        const u32 word = lanes[lane] >> datum.field.offset;
        std::memcpy(targets.of_lane[lane], &word, datum.size);
      });
  };
}

/// Gives the new contents of memory from the old ones. Only a compare-and-swap has an `expected`.
using Update = u64 (*)(u64 old, u64 data, u64 expected);

template <class T, T (*Function)(T, T)> u64 update_with(u64 old, u64 data, u64 /*expected*/) {
  return to_bits(Function(from_bits<T>(old), from_bits<T>(data)));
}

/// This is how gfx90a adds to a `float` in memory.
float add_and_flush(float a, float b) { return flush_subnormal(flush_subnormal(a) + flush_subnormal(b)); }

/// Takes the operation and the type, as LDS's instructions spell them.
template <class T> Update find_update(StringRef name) {
  using Signed = std::make_signed_t<T>;
  using Real = std::conditional_t<sizeof(T) == 4, float, double>;
  return llvm::StringSwitch<Update>(name)
      .Case("wrxchg_b", update_with<T, [](T, T data) { return data; }>)
      .Case(
          "cmpst_b", +[](u64 old, u64 data, u64 expected) { return old == expected ? data : old; })
      .Case("add_u", update_with<T, [](T a, T b) -> T { return a + b; }>)
      .Case("sub_u", update_with<T, [](T a, T b) -> T { return a - b; }>)
      .Case("and_b", update_with<T, [](T a, T b) -> T { return a & b; }>)
      .Case("or_b", update_with<T, [](T a, T b) -> T { return a | b; }>)
      .Case("xor_b", update_with<T, [](T a, T b) -> T { return a ^ b; }>)
      .Case("min_u", update_with<T, minimum<T>>)
      .Case("max_u", update_with<T, maximum<T>>)
      .Case("min_i", update_with<Signed, minimum<Signed>>)
      .Case("max_i", update_with<Signed, maximum<Signed>>)
      .Case("add_f", update_with<Real, [](Real a, Real b) { return a + b; }>)
      .Case("min_f", update_with<Real, minimum<Real>>)
      .Case("max_f", update_with<Real, maximum<Real>>)
      .Default(nullptr);
}

/// The registers of an atomic update. Each holds a number of the update's size, or is zero if there is none.
struct UpdateRegisters {
  unsigned result, data, expected;
};

/// Returns the old value. The host, a copy or another queue may write the number meanwhile, and that must not be lost.
template <class Number> Number change_atomically(void* place, const auto& change) {
  const std::atomic_ref number(*static_cast<Number*>(place));
  Number old = number;
  while (!number.compare_exchange_weak(old, static_cast<Number>(change(old)))) {
  }
  return old;
}

std::optional<Access> update_access(const Address& address, StringRef name, unsigned size, UpdateRegisters registers) {
  const Update exact = size == 4 ? find_update<u32>(name) : find_update<u64>(name);
  if (exact == nullptr)
    return std::nullopt;
  const bool adds_floats = name == "add_f" && size == 4;
  const auto transfer = [exact, adds_floats, size, registers](Wave& wave, const Targets& targets) {
    const Update update =
        adds_floats && wave.is_gfx90a && !targets.touches_lds ? update_with<float, add_and_flush> : exact;
    for_each_lane(wave.exec(), [&](unsigned lane) {
      const auto read = [&](unsigned first) {
        return wave.vector(first)[lane] | (size == 8 ? u64{wave.vector(first + 1)[lane]} << 32 : 0);
      };
      const auto change = [&](u64 old) {
        return update(old, read(registers.data), registers.expected != 0 ? read(registers.expected) : 0);
      };
      const u64 old = size == 4 ? change_atomically<u32>(targets.of_lane[lane], change)
                                : change_atomically<u64>(targets.of_lane[lane], change);
      for (unsigned word = 0; registers.result != 0 && word < size / 4; ++word)
        wave.vector(registers.result + word)[lane] = static_cast<u32>(old >> (32 * word));
    });
  };
  const bool crosses_the_bus = name == "add_u" || name == "wrxchg_b" || name == "cmpst_b";
  return Access{address, size, crosses_the_bus ? Effect::exchanges : Effect::updates, transfer};
}

std::optional<Access> plain_access(const Address& address, bool is_load, unsigned first, const Datum& datum) {
  if (datum.size == 0)
    return std::nullopt;
  return Access{address, datum.size, is_load ? Effect::reads : Effect::writes,
                is_load ? load_into(first, datum) : store_from(first, datum)};
}

Operation bind_accesses(const std::vector<std::optional<Access>>& parts, const Operand& result) {
  std::vector<Access> accesses;
  for (const std::optional<Access>& part : parts) {
    if (!part)
      return {};
    accesses.push_back(*part);
  }
  return [accesses, filled = result.registers()](Wave& wave) {
    // A load may overwrite its own address, so both addresses are formed first.
    std::array<Targets, 2> targets;
    for (std::size_t k = 0; k < accesses.size(); ++k)
      locate(wave, accesses[k].address, accesses[k].size, accesses[k].effect, targets[k]);
    for (std::size_t k = 0; k < accesses.size(); ++k)
      accesses[k].transfer(wave, targets[k]);

    const Addressing addressing = accesses[0].address.addressing;
    const bool is_in_lds = addressing == Addressing::ds || (targets[0].touches_lds && !targets[0].touches_memory);
    wave.waits.issue(is_in_lds ? Path::lds : Path::vector, filled);
  };
}

/// `name` is what follows `ds_`, such as `read2st64_b32` or `max_rtn_i32`.
Operation bind_lds(Assembly& assembly, StringRef name) {
  auto [verb, type] = name.split('_');
  const bool is_load = verb.consume_front("read");
  const bool is_plain = is_load || verb.consume_front("write");
  const Operand result = is_load || type.consume_front("rtn_") ? assembly.take_result() : Operand();
  const std::vector<Operand>& operands = assembly.operands;
  Address address{.addressing = Addressing::ds, .of_lane = operands.at(0), .offset = assembly.take_number("offset")};

  if (!is_plain) {
    const UpdateRegisters registers = {result.first, operands.back().first, verb == "cmpst" ? operands[1].first : 0};
    return bind_accesses(
        {update_access(address, verb.str() + '_' + type.front(), 4 * operands.back().count, registers)}, result);
  }
  const Datum datum(type);
  if (verb.empty())
    return bind_accesses({plain_access(address, is_load, is_load ? result.first : operands.at(1).first, datum)},
                         result);
  if (verb != "2" && verb != "2st64")
    return {};
  const auto part = [&](unsigned k, const char* offset) {
    address.offset = assembly.take_number(offset) * datum.size * (verb == "2" ? 1 : 64);
    return plain_access(address, is_load, is_load ? result.first + (k * datum.size / 4) : operands.at(1 + k).first,
                        datum);
  };
  return bind_accesses({part(0, "offset0"), part(1, "offset1")}, result);
}

/// Translates what follows `global_atomic_` into LDS's spelling, less the size.
StringRef update_name(StringRef name) {
  static const std::map<StringRef, StringRef> names = {
      {"swap", "wrxchg_b"}, {"cmpswap", "cmpst_b"}, {"add", "add_u"},     {"sub", "sub_u"},     {"and", "and_b"},
      {"or", "or_b"},       {"xor", "xor_b"},       {"umin", "min_u"},    {"umax", "max_u"},    {"smin", "min_i"},
      {"smax", "max_i"},    {"add_f32", "add_f"},   {"add_f64", "add_f"}, {"min_f64", "min_f"}, {"max_f64", "max_f"}};
  name.consume_back("_x2");
  const auto found = names.find(name);
  return found != names.end() ? found->second : "";
}

/// `name` is what follows the addressing, such as `load_dwordx2` or `atomic_add`.
Operation bind_vector_memory(Assembly& assembly, Addressing addressing, StringRef name) {
  const auto [verb, type] = name.split('_');
  // The emulator has no caches for these to steer. On an atomic update, two of them ask for the old value.
  const bool returns = assembly.take("glc").has_value() || assembly.take("sc0").has_value();
  for (const char* policy : {"slc", "sc1", "nt", "offen"})
    assembly.take(policy);
  if (verb != "load" && verb != "store" && (verb != "atomic" || addressing == Addressing::buffer))
    return {};

  const Operand result = verb == "load" || (verb == "atomic" && returns) ? assembly.take_result() : Operand();
  const std::vector<Operand>& operands = assembly.operands;
  // A store to a buffer names its data before its address. The compiler uses only one buffer, which is scratch.
  const std::size_t address_at = addressing == Addressing::buffer && verb == "store" ? 1 : 0;
  const Address address{.addressing = addressing,
                        .of_lane = operands.at(address_at),
                        .of_wave = addressing == Addressing::flat ? Operand() : operands.back(),
                        .offset = assembly.take_number("offset")};
  if (verb == "load")
    return bind_accesses({plain_access(address, true, result.first, Datum(type))}, result);
  const Operand& data = operands.at(1 - address_at);
  if (verb == "store")
    return bind_accesses({plain_access(address, false, data.first, Datum(type))}, result);
  const bool compares = type.starts_with("cmpswap");
  const unsigned words = compares ? data.count / 2 : data.count;
  const UpdateRegisters registers = {result.first, data.first, compares ? data.first + words : 0};
  return bind_accesses({update_access(address, update_name(type), 4 * words, registers)}, result);
}

Operation bind_scalar_load(Assembly& assembly) {
  const Operand result = assembly.take_result();
  return [result, filled = result.registers(), base = assembly.operands.at(0), index = assembly.operands.at(1),
          offset = assembly.take_number("offset")](Wave& wave) {
    const u64 address = (wave.read(base, 8) + wave.read(index, 4) + offset) / 4 * 4;
    const std::size_t size = std::size_t{4} * result.count;
    std::memcpy(&wave.scalars[result.first], wave.memory->find(address, size).at(address), size);
    wave.waits.issue(Path::scalar, filled);
  };
}

} // namespace

Operation bind_access(Assembly& assembly) {
  const auto [first_word, rest] = StringRef(assembly.mnemonic).split('_');
  if (assembly.mnemonic.starts_with("s_load_dword"))
    return bind_scalar_load(assembly);
  if (first_word == "buffer" && (rest.starts_with("wb") || rest.starts_with("inv"))) { // These flush caches.
    assembly.take("sc0");
    assembly.take("sc1");
    return [](Wave&) {};
  }
  static const std::map<StringRef, Addressing> families = {{"global", Addressing::global},
                                                           {"flat", Addressing::flat},
                                                           {"scratch", Addressing::scratch},
                                                           {"buffer", Addressing::buffer}};
  if (const auto family = families.find(first_word); family != families.end())
    return bind_vector_memory(assembly, family->second, rest);
  return first_word == "ds" && !assembly.operands.empty() ? bind_lds(assembly, rest) : Operation();
}

} // namespace emulator
