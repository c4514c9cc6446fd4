// The matrix units of AMD's CDNA architectures. An instruction multiplies 16 by 16 results for a warp of 64 lanes.
// Lane l supplies position l % 16 of both operands, in quarter l / 16 of the depth. It gets the results of that
// position of the second operand with the positions from 4 (l / 16) on of the first.
//
// That fits a product's layout if the right tile is the first operand, its columns are permuted, and so are the seats.

#include "Target/Building.h"
#include "Target/Matrices.h"

using namespace llvm;

namespace ferry {
namespace {

class AMDGCNMatrixUnits final : public MatrixUnits {
public:
  explicit AMDGCNMatrixUnits(bool IsFirstGeneration) : IsFirstGeneration(IsFirstGeneration) {}

  /// Swaps the bits 0 and 1 with the bits 4 and 5.
  Value *seatOf(IRBuilderBase &Builder, Value *Thread) const override {
    Value *Differing = Builder.CreateAnd(Builder.CreateXor(Thread, Builder.CreateLShr(Thread, 4)), 3);
    return Builder.CreateXor(Thread, Builder.CreateMul(Differing, Builder.getInt32(0x11)));
  }

  bool multiply(IRBuilderBase &Builder, const TileProduct &Product) const override {
    const auto [Name, Count] = instructionFor(Product);
    if (Name.empty())
      return false;
    Type *Packed =
        Intrinsic::getType(Builder.getContext(), Intrinsic::lookupIntrinsicID("llvm.amdgcn.mfma." + Name.str()))
            ->getParamType(0);
    Value *Quarter = Builder.CreateMul(Builder.CreateAnd(Product.Seat, 3), Builder.getInt32(Count));
    const auto Load = [&](unsigned Which, Value *Position, unsigned Step) {
      Type *Element = Product.elementType(Builder.getContext());
      Value *Elements = PoisonValue::get(FixedVectorType::get(Element, Count));
      const auto Address = [&](unsigned Further) {
        return Product.element(Builder, Which, Position,
                               Builder.CreateNUWAdd(Quarter, Builder.getInt32(Step + Further)));
      };
      if (Product.Operands[Which].RunsAlongDepth)
        return Builder.CreateBitCast(Builder.CreateLoad(Elements->getType(), Address(0)), Packed);
      for (const unsigned Number : seq(Count))
        Elements = Builder.CreateInsertElement(Elements, Builder.CreateLoad(Element, Address(Number)), Number);
      return Builder.CreateBitCast(Elements, Packed);
    };
    // Position 4 q + 2 j + p is to be column 8 j + 2 q + p.
    Value *Lane = seatOf(Builder, Product.Seat);
    Value *Column = Builder.CreateOr({Builder.CreateShl(Builder.CreateAnd(Lane, 2), 2),
                                      Builder.CreateLShr(Builder.CreateAnd(Lane, 12), 1), Builder.CreateAnd(Lane, 1)});

    SmallVector<Value *> Sums = Product.loadSums(Builder);
    const auto Add = [&](Value *OfColumns, Value *OfRows, unsigned First) {
      const std::array Own = {First, First + 1, First + 4, First + 5};
      Value *Four = PoisonValue::get(FixedVectorType::get(Sums.front()->getType(), Own.size()));
      for (const auto &[Number, Sum] : enumerate(Own))
        Four = Builder.CreateInsertElement(Four, Sums[Sum], Number);
      Value *Zero = Builder.getInt32(0);
      Four = callIntrinsic(Builder, "amdgcn.mfma." + Name, {OfColumns, OfRows, Four, Zero, Zero, Zero});
      for (const auto &[Number, Sum] : enumerate(Own))
        Sums[Sum] = Builder.CreateExtractElement(Four, Number);
    };
    for (unsigned Step = 0; Step < Product.Depth; Step += 4 * Count) {
      SmallVector<Value *> OfRows;
      for (const unsigned Number : seq(2 * Product.strips()))
        OfRows.push_back(Load(TileProduct::Left, Product.rowOf(Builder, Number / 2, Number % 2), Step));
      for (unsigned First = 0; First < Product.Columns; First += 16) {
        Value *OfColumns = Load(TileProduct::Right, Builder.CreateNUWAdd(Column, Builder.getInt32(First)), Step);
        for (const auto &[Number, Own] : enumerate(OfRows))
          Add(OfColumns, Own, (((Number / 2 * Product.Columns) + First) / 2) + (Number % 2 * 2));
      }
    }
    Product.storeSums(Builder, Sums);
    return true;
  }

private:
  /// The instruction's name, and how many elements of each operand it takes from a lane. The units have no unsigned
  /// bytes. Those of gfx90a take subnormal operands for 0, and in `_Float16` that is all below 0.00006.
  [[nodiscard]] std::pair<StringRef, unsigned> instructionFor(const TileProduct &Product) const {
    using enum detail::MatrixElement;
    const auto Are = [&](detail::MatrixElement Element) {
      return Product.Operands[0].Element == Element && Product.Operands[1].Element == Element;
    };
    if (Are(bfloat16))
      return {"f32.16x16x16bf16.1k", 4};
    if (Are(float16) && !IsFirstGeneration)
      return {"f32.16x16x16f16", 4};
    if (Are(int8))
      return IsFirstGeneration ? std::pair("i32.16x16x16i8", 4) : std::pair("i32.16x16x32.i8", 8);
    return {};
  }

  bool IsFirstGeneration;
};

} // namespace

std::unique_ptr<MatrixUnits> amdgcnMatrixUnits(StringRef Arch) {
  if (!abi::has_matrix_units(Arch.str()))
    return std::make_unique<MatrixUnits>();
  return std::make_unique<AMDGCNMatrixUnits>(/*IsFirstGeneration=*/Arch == "gfx90a");
}

} // namespace ferry
