// NVIDIA's matrix units. From sm_80 on, a warp loads fragments into registers and multiplies those. On sm_90a, four
// warps start a product that reads shared memory by itself. The PTX manual has the layouts, under "mma" and "wgmma".

#include "Target/Matrices.h"

#include "ferry/abi/manifest.hpp"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace ferry {
namespace {

class NVPTXMatrixUnits final : public MatrixUnits {
public:
  explicit NVPTXMatrixUnits(bool HasCrews) : HasCrews(HasCrews) {}

  bool multiply(IRBuilderBase &Builder, const TileProduct &Product) const override {
    // The units read across the depth only what has 16 bits.
    if (Product.elementSize() != 2 && !all_of(Product.Operands, std::mem_fn(&TileProduct::Operand::RunsAlongDepth)))
      return false;
    // Bytes of both signs would need a later version of PTX, and so a later driver.
    if (HasCrews && Product.Operands[0].Element == Product.Operands[1].Element)
      multiplyInCrews(Builder, Product);
    else
      multiplyInWarps(Builder, Product);
    return true;
  }

  bool copyRun(IRBuilderBase &Builder, Value *To, Value *From, Value *Bytes) const override {
    constexpr unsigned GlobalAddressSpace = 1;
    Value *Source = Builder.CreateAddrSpaceCast(From, Builder.getPtrTy(GlobalAddressSpace));
    assemble(Builder, "cp.async.cg.shared.global [$0], [$1], 16, $2;", {},
             {inShared(Builder, To), Builder.CreatePtrToInt(Source, Builder.getInt64Ty()), Bytes});
    return true;
  }

  void awaitRuns(IRBuilderBase &Builder, unsigned Pending) const override {
    assemble(Builder,
             formatv("cp.async.commit_group; cp.async.wait_group {0};{1}", Pending,
                     HasCrews ? " fence.proxy.async.shared::cta;" : ""),
             {}, {});
  }

private:
  /// One instruction goes this far along the depth.
  static constexpr unsigned StepBytes = 32;

  static Value *inShared(IRBuilderBase &Builder, Value *Address) {
    constexpr unsigned SharedAddressSpace = 3;
    return Builder.CreatePtrToInt(Builder.CreateAddrSpaceCast(Address, Builder.getPtrTy(SharedAddressSpace)),
                                  Builder.getInt32Ty());
  }

  /// The text numbers the `Changed` values first, and then the inputs. A changed value that is poison is only written.
  static void assemble(IRBuilderBase &Builder, const Twine &Text, MutableArrayRef<Value *> Changed,
                       ArrayRef<Value *> Inputs, bool TouchesMemory = true) {
    const auto RegisterOf = [](const Value *V) {
      if (V->getType()->isFloatTy())
        return "f";
      return V->getType()->isIntegerTy(64) ? "l" : "r";
    };
    SmallVector<std::string> Constraints;
    SmallVector<Type *> Results;
    for (const Value *V : Changed) {
      Constraints.push_back(std::string("=") + RegisterOf(V));
      Results.push_back(V->getType());
    }
    SmallVector<Value *> Arguments(Inputs);
    append_range(Constraints, map_range(Inputs, RegisterOf));
    for (const auto &[Number, V] : enumerate(Changed))
      if (!isa<PoisonValue>(V)) {
        Constraints.push_back(utostr(Number));
        Arguments.push_back(V);
      }
    if (TouchesMemory)
      Constraints.emplace_back("~{memory}");
    Type *Result = Changed.empty() ? Builder.getVoidTy() : StructType::get(Builder.getContext(), Results);
    auto *Signature = FunctionType::get(Result, to_vector(map_range(Arguments, std::mem_fn(&Value::getType))), false);
    CallInst *Call = Builder.CreateCall(
        InlineAsm::get(Signature, Text.str(), join(Constraints, ","), /*hasSideEffects=*/true), Arguments);
    if (!Changed.empty())
      Call->setConvergent();
    for (auto [Number, V] : enumerate(Changed))
      V = Builder.CreateExtractValue(Call, Number);
  }

  static std::string registers(unsigned First, unsigned Count) {
    return "{" + join(map_range(seq(First, First + Count), [](unsigned N) { return "$" + utostr(N); }), ", ") + "}";
  }

  /// Such as ".f32.bf16.bf16".
  static std::string typesOf(const TileProduct &Product) {
    static constexpr auto Names = std::to_array<StringRef>({".bf16", ".f16", ".tf32", ".s8", ".u8"});
    return (sumTypeOf(Product) + Names[static_cast<size_t>(Product.Operands[0].Element)] +
            Names[static_cast<size_t>(Product.Operands[1].Element)])
        .str();
  }
  static StringRef sumTypeOf(const TileProduct &Product) { return Product.elementSize() == 1 ? ".s32" : ".f32"; }

  /// Loads the four fragments of 8 positions by 16 bytes that start at a corner, in the order that `mma` takes them.
  static std::array<Value *, 4> loadFragments(IRBuilderBase &Builder, const TileProduct &Product, unsigned Which,
                                              Value *Position, unsigned Step) {
    // Each lane names one line of one fragment.
    const bool RunsAlongDepth = Product.Operands[Which].RunsAlongDepth;
    const std::array Digits = {Builder.CreateAnd(Builder.CreateLShr(Product.Seat, 3), 1),
                               Builder.CreateAnd(Builder.CreateLShr(Product.Seat, 4), 1)};
    Value *Down = Builder.CreateShl(Digits[Which], 3);
    Value *Along = Builder.CreateMul(Digits[1 - Which], Builder.getInt32(detail::run_bytes / Product.elementSize()));
    Value *&Line = RunsAlongDepth ? Down : Along;
    Line = Builder.CreateOr(Line, Builder.CreateAnd(Product.Seat, 7));
    Value *Address = Product.element(Builder, Which, Builder.CreateNUWAdd(Down, Position),
                                     Builder.CreateNUWAdd(Along, Builder.getInt32(Step)));
    std::array<Value *, 4> Fragments{};
    Fragments.fill(PoisonValue::get(Builder.getInt32Ty()));
    assemble(Builder,
             formatv("ldmatrix.sync.aligned.m8n8.x4{0}.shared.b16 {1}, [$4];", RunsAlongDepth ? "" : ".trans",
                     registers(0, 4)),
             Fragments, inShared(Builder, Address));
    return Fragments;
  }

  static void multiplyInWarps(IRBuilderBase &Builder, const TileProduct &Product) {
    const unsigned Stride = StepBytes / Product.elementSize();
    const std::string Text =
        formatv("mma.sync.aligned.m16n8k{0}.row.col{1}{2} {3}, {4}, {5}, {3};", Stride, typesOf(Product),
                sumTypeOf(Product), registers(0, 4), registers(4, 4), registers(8, 2));
    Value *FirstRow = Builder.CreateShl(Builder.CreateLShr(Product.Seat, 5), 4);
    SmallVector<Value *> Held = Product.loadSums(Builder);
    const MutableArrayRef<Value *> Sums(Held.data(), Held.size());
    for (unsigned Step = 0; Step < Product.Depth; Step += Stride) {
      SmallVector<std::array<Value *, 4>> OfStrips;
      for (const unsigned Strip : seq(Product.strips()))
        OfStrips.push_back(loadFragments(Builder, Product, TileProduct::Left,
                                         Builder.CreateNUWAdd(FirstRow, Builder.getInt32(Strip * Product.Threads / 2)),
                                         Step));
      for (unsigned Column = 0; Column < Product.Columns; Column += 16) {
        const auto B = loadFragments(Builder, Product, TileProduct::Right, Builder.getInt32(Column), Step);
        for (const auto &[Strip, A] : enumerate(OfStrips))
          for (const size_t Half : {0, 1})
            assemble(Builder, Text, Sums.slice((((Strip * Product.Columns) + Column) / 2) + (4 * Half), 4),
                     {A[0], A[1], A[2], A[3], B[2 * Half], B[(2 * Half) + 1]}, /*TouchesMemory=*/false);
      }
    }
    Product.storeSums(Builder, Sums);
  }

  /// Says where a part of a tile starts, and how its groups of eight lines and its pieces lie apart.
  static Value *describe(IRBuilderBase &Builder, const TileProduct &Product, unsigned Which, Value *Position,
                         unsigned Step) {
    constexpr uint64_t SwizzlesPieces = uint64_t{1} << 62;
    const uint64_t BetweenPieces = uint64_t{Product.lines(Which)} * detail::piece_bytes;
    const uint64_t Strides =
        (BetweenPieces / detail::run_bytes << 16) | (uint64_t{detail::matrix_alignment / detail::run_bytes} << 32);
    Value *Start = inShared(Builder, Product.element(Builder, Which, Position, Builder.getInt32(Step)));
    Value *InRuns = Builder.CreateLShr(Builder.CreateAnd(Start, 0x3ffff), Log2_32(detail::run_bytes));
    return Builder.CreateOr(Builder.CreateZExt(InRuns, Builder.getInt64Ty()), SwizzlesPieces | Strides);
  }

  static void multiplyInCrews(IRBuilderBase &Builder, const TileProduct &Product) {
    const unsigned Stride = StepBytes / Product.elementSize();
    const unsigned Each = Product.Columns / 2;
    std::string Options = Product.elementSize() == 1 ? "1" : "1, 1, 1"; // It adds to the sums, and negates nothing.
    if (Product.elementSize() == 2)
      for (const TileProduct::Operand &Operand : Product.Operands)
        Options += Operand.RunsAlongDepth ? ", 0" : ", 1";
    const std::string Text =
        formatv("wgmma.mma_async.sync.aligned.m64n{0}k{1}{2} {3}, ${4}, ${5}, {6};", Product.Columns, Stride,
                typesOf(Product), registers(0, Each), Each, Each + 1, Options);
    Value *FirstRow = Builder.CreateShl(Builder.CreateLShr(Product.Seat, Log2_32(detail::crew_size)), 6);
    SmallVector<Value *> Held = Product.loadSums(Builder);
    const MutableArrayRef<Value *> Sums(Held.data(), Held.size());
    // The sums pass through the fence and the wait, so that no other use of them moves in between.
    if (Product.Depth != 0) {
      assemble(Builder, "wgmma.fence.sync.aligned;", Sums, {});
      for (unsigned Step = 0; Step < Product.Depth; Step += Stride)
        for (const unsigned Strip : seq(Product.strips())) {
          Value *Row = Builder.CreateNUWAdd(FirstRow, Builder.getInt32(Strip * Product.Threads / 2));
          assemble(Builder, Text, Sums.slice(size_t{Strip} * Each, Each),
                   {describe(Builder, Product, TileProduct::Left, Row, Step),
                    describe(Builder, Product, TileProduct::Right, Builder.getInt32(0), Step)});
        }
      assemble(Builder, "wgmma.commit_group.sync.aligned;", {}, {});
    }
    if (Product.Waits)
      assemble(Builder, "wgmma.wait_group.sync.aligned 0;", Sums, {});
    Product.storeSums(Builder, Sums);
  }

  bool HasCrews;
};

} // namespace

std::unique_ptr<MatrixUnits> nvptxMatrixUnits(StringRef Arch) {
  if (!abi::has_matrix_units(Arch.str()))
    return std::make_unique<MatrixUnits>();
  return std::make_unique<NVPTXMatrixUnits>(/*HasCrews=*/Arch == "sm_90a");
}

} // namespace ferry
