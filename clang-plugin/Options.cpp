#include "Options.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace ferry {

static std::string allowedArchitectures() {
  std::string Text = "a list such as 'sm_90,gfx90a,cpu': ";
  for (const Target *Known : allTargets().drop_back())
    Text += Known->traits().Architectures.str() + ", ";
  return Text + "and " + allTargets().back()->traits().Architectures.str();
}

static std::vector<Architecture> parseArchitectures(StringRef List, function_ref<void(StringRef, StringRef)> Refuse) {
  std::vector<Architecture> Found;
  for (const StringRef Entry : split(List, ',')) {
    const std::optional<Architecture> Arch = Architecture::parse(Entry);
    if (!Arch)
      Refuse(Entry, allowedArchitectures());
    else if (!is_contained(Found, *Arch))
      Found.push_back(*Arch);
  }
  if (List.empty())
    Refuse(List, "at least one architecture");
  // These come last, since they can often take their code from an earlier target's pass.
  for (const Target *Last : {&spirvTarget(), &cpuTarget()})
    if (const auto Place = std::ranges::find(Found, Last, &Architecture::TheTarget); Place != Found.end())
      std::ranges::rotate(Place, Place + 1, Found.end());
  return Found;
}

static std::vector<std::string> parseStages(StringRef List, function_ref<void(StringRef, StringRef)> Refuse) {
  const auto Known = map_to_vector(stageNames(), [](const StageName &Stage) { return Stage.Name; });
  SmallVector<StringRef> Entries;
  List.split(Entries, ',');
  for (const StringRef Entry : Entries)
    if (Entry != "all" && !is_contained(Known, Entry))
      Refuse(Entry, "'all', or a list of these stages: " + join(Known, ", "));
  return {Entries.begin(), Entries.end()};
}

Options Options::parse(ArrayRef<std::string> Arguments, Reporter &Report) {
  Options Result;
  for (const StringRef Argument : Arguments) {
    const auto [Name, Setting] = Argument.split('=');
    const auto Refuse = [&](StringRef Given, StringRef Allowed) {
      Report.error(Message::BadOptionValue, {}, {}, Given, Name, Allowed);
    };

    if (Name == "arch") {
      Result.Architectures = parseArchitectures(Setting, Refuse);
      Result.Pipeline.Images.RunsAssembler = true;
    } else if (Name == "fp") {
      const auto Mode = StringSwitch<std::optional<FloatingPoint>>(Setting)
                            .Case("strict", FloatingPoint::Strict)
                            .Case("contract", FloatingPoint::Contract)
                            .Case("sums", FloatingPoint::Sums)
                            .Case("algebraic", FloatingPoint::Algebraic)
                            .Case("fast", FloatingPoint::Fast)
                            .Default(std::nullopt);
      Result.FP = Mode.value_or(Result.FP);
      Result.Pipeline.ReordersSums = Result.FP >= FloatingPoint::Sums;
      Result.Pipeline.Images.MayShortenFloats = Result.FP == FloatingPoint::Fast;
      if (!Mode)
        Refuse(Setting, "'strict', 'contract', 'sums', 'algebraic' or 'fast'");
    } else if (bool *Switch = StringSwitch<bool *>(Name)
                                  .Case("batch-checks", &Result.Pipeline.Schedule.BatchesChecks)
                                  .Case("bounds", &Result.Pipeline.ChecksBounds)
                                  .Case("coarsen", &Result.Pipeline.Schedule.Coarsens)
                                  .Case("fuse", &Result.Pipeline.Schedule.Fuses)
                                  .Case("lazy", &Result.IsLazy)
                                  .Case("schedule", &Result.Pipeline.Schedule.Reshapes)
                                  .Case("thin-barriers", &Result.Pipeline.Schedule.ThinsBarriers)
                                  .Default(nullptr)) {
      *Switch = Setting != "off";
      if (Setting != "on" && Setting != "off")
        Refuse(Setting, "'on' or 'off'");
    } else if (Name == "cpu-schedule") {
      Result.Pipeline.Schedule.UsesGridOnCpu = Setting == "gpu";
      if (Setting != "cpu" && Setting != "gpu")
        Refuse(Setting, "'cpu' or 'gpu'");
    } else if (Argument == "remarks") {
      Result.Remarks = true;
    } else if (Argument == "stdpar") {
      Result.OffloadsStandard = true;
    } else if (Name == "dump") {
      append_range(Result.Pipeline.Dumps, parseStages(Setting, Refuse));
    } else if (Name == "keep") {
      Result.KeepDirectory = Setting;
      if (Setting.empty())
        Refuse(Setting, "a folder");
    } else if (Name == "source") {
      Result.Sources.emplace_back(Setting);
      if (!sys::fs::is_regular_file(Setting))
        Refuse(Setting, "the path of a source file");
    } else if (Name == "math") {
      Result.Pipeline.Images.MathLibraries.emplace_back(Setting);
      if (!sys::fs::is_regular_file(Setting))
        Refuse(Setting, "the path of a bitcode file: libdevice, OCML or libclc");
    } else {
      Report.error(
          Message::UnknownOption, {}, {}, Argument,
          StringRef("arch=, batch-checks=, bounds=, coarsen=, cpu-schedule=, dump=, fp=, fuse=, keep=, lazy=, math=, "
                    "schedule=, source=, thin-barriers=, remarks and stdpar"));
    }
  }
  return Result;
}

} // namespace ferry
