// Branches, calls, barriers and waits.

#include "gpu/operation.hpp"
#include "gpu/violation.hpp"

namespace emulator {
namespace {

Operation bind_branch(Assembly& assembly) {
  struct Condition {
    unsigned first, count;
    bool wants_zero;
  };
  static const std::map<std::string_view, Condition> conditions = {
      {"s_cbranch_scc0", {reg::scc, 1, true}},   {"s_cbranch_scc1", {reg::scc, 1, false}},
      {"s_cbranch_vccz", {reg::vcc, 2, true}},   {"s_cbranch_vccnz", {reg::vcc, 2, false}},
      {"s_cbranch_execz", {reg::exec, 2, true}}, {"s_cbranch_execnz", {reg::exec, 2, false}}};
  const auto found = conditions.find(assembly.mnemonic);
  if (found == conditions.end() && assembly.mnemonic != "s_branch")
    return {};
  const i64 distance = i64{4} * static_cast<i16>(assembly.operands.at(0).integer);
  if (found == conditions.end())
    return [distance](Wave& wave) { wave.pc += distance; };
  const auto [first, count, wants_zero] = found->second;
  return
      [distance, wants_zero, tested = assembly.operands.emplace_back(Operand::of_registers(first, count))](Wave& wave) {
        if ((wave.read(tested, 8) == 0) == wants_zero)
          wave.pc += distance;
      };
}

} // namespace

Operation bind_control(Assembly& assembly) {
  const std::string& name = assembly.mnemonic;
  const std::vector<Operand>& operands = assembly.operands;
  if (name == "s_endpgm")
    return [](Wave& wave) { wave.state = Wave::State::ended; };
  if (name == "s_barrier")
    return [](Wave& wave) {
      if (wave.exec() != wave.threads)
        throw Violation("only some of the wave's threads reach a barrier");
      wave.state = Wave::State::at_barrier;
    };
  if (name == "s_nop" || name == "s_sleep" || name == "v_nop")
    return [](Wave&) {};
  if (name == "s_trap")
    return [](Wave&) { throw Violation("the kernel has trapped"); };
  if (name == "s_waitcnt") {
    assembly.take("expcnt"); // It counts only graphics' exports.
    return [vmcnt = assembly.take_number("vmcnt", INT64_MAX),
            lgkmcnt = assembly.take_number("lgkmcnt", INT64_MAX)](Wave& wave) { wave.waits.wait(vmcnt, lgkmcnt); };
  }
  if (name == "s_getpc_b64")
    return [result = operands.at(0)](Wave& wave) { wave.write(result, wave.pc); };
  if (name == "s_setpc_b64")
    return [target = operands.at(0)](Wave& wave) { wave.pc = wave.read(target, 8); };
  if (name == "s_swappc_b64")
    return [link = operands.at(0), target = operands.at(1)](Wave& wave) {
      wave.write(link, std::exchange(wave.pc, wave.read(target, 8)));
    };
  return bind_branch(assembly);
}

} // namespace emulator
