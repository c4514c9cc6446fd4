#include "Kernel/TileProduct.h"

#include "Kernel/Markers.h"

using namespace llvm;

namespace ferry {

static constexpr unsigned FirstTileOperand = 6, OperandsPerTile = 3;

static Value *asGeneric(IRBuilderBase &Builder, Value *Pointer) {
  return Builder.CreatePointerBitCastOrAddrSpaceCast(Pointer, Builder.getPtrTy());
}

void createCopyRun(IRBuilderBase &Builder, Value *To, Value *From, Align OfSource, Value *Bytes) {
  createMarker(Builder, Marker::CopyRun, Builder.getVoidTy(), {asGeneric(Builder, To), asGeneric(Builder, From), Bytes})
      ->addParamAttr(1, Attribute::getWithAlignment(Builder.getContext(), OfSource));
}

TileProduct TileProduct::of(const Instruction &Call) {
  assert(isMarker(&Call, Marker::Multiply));
  const auto Number = [&](unsigned Position) { return static_cast<unsigned>(constantArgument(&Call, Position)); };
  const auto OperandAt = [&](unsigned First) {
    return Operand{.Tile = Call.getOperand(First),
                   .Element = static_cast<detail::MatrixElement>(Number(First + 1)),
                   .RunsAlongDepth = Number(First + 2) != 0};
  };
  return {.Sums = Call.getOperand(0),
          .Seat = Call.getOperand(1),
          .Threads = Number(2),
          .Rows = Number(3),
          .Columns = Number(4),
          .Depth = Number(5),
          .Operands = {OperandAt(FirstTileOperand), OperandAt(FirstTileOperand + OperandsPerTile)},
          .Waits = Number(FirstTileOperand + (2 * OperandsPerTile)) != 0};
}

void TileProduct::create(IRBuilderBase &Builder) const {
  SmallVector<Value *> Arguments = {asGeneric(Builder, Sums), Seat};
  for (const unsigned Number : {Threads, Rows, Columns, Depth})
    Arguments.push_back(Builder.getInt32(Number));
  for (const auto &[Tile, Element, RunsAlongDepth] : Operands)
    Arguments.append(
        {asGeneric(Builder, Tile), Builder.getInt8(static_cast<uint8_t>(Element)), Builder.getInt1(RunsAlongDepth)});
  Arguments.push_back(Builder.getInt1(Waits));
  createMarker(Builder, Marker::Multiply, Builder.getVoidTy(), Arguments);
}

std::array<std::pair<unsigned, uint64_t>, 3> TileProduct::pointers() const {
  return {{{0, sumsPerThread() * sizeof(uint32_t)},
           {FirstTileOperand, tileBytes(Left)},
           {FirstTileOperand + OperandsPerTile, tileBytes(Right)}}};
}

unsigned TileProduct::elementSize() const {
  return elementType(Seat->getContext())->getPrimitiveSizeInBits() / CHAR_BIT;
}

Type *TileProduct::elementType(LLVMContext &Context) const {
  switch (Operands[Left].Element) {
  case detail::MatrixElement::bfloat16:
    return Type::getBFloatTy(Context);
  case detail::MatrixElement::float16:
    return Type::getHalfTy(Context);
  case detail::MatrixElement::float32:
    return Type::getFloatTy(Context);
  default:
    return Type::getInt8Ty(Context);
  }
}

Type *TileProduct::sumType(LLVMContext &Context) const {
  return elementType(Context)->isIntegerTy() ? Type::getInt32Ty(Context) : Type::getFloatTy(Context);
}

uint64_t TileProduct::tileBytes(unsigned Which) const {
  return lines(Which) * alignTo(uint64_t{lineLength(Which)} * elementSize(), detail::piece_bytes);
}

Value *TileProduct::element(IRBuilderBase &Builder, unsigned Which, Value *Position, Value *Step) const {
  const auto [Line, Along] = Operands[Which].RunsAlongDepth ? std::pair(Position, Step) : std::pair(Step, Position);
  const auto Times = [&](Value *V, unsigned Factor) { return Builder.CreateNUWMul(V, Builder.getInt32(Factor)); };
  Value *Byte = Times(Along, elementSize());
  Value *Piece =
      Builder.CreateNUWAdd(Times(Builder.CreateUDiv(Byte, Builder.getInt32(detail::piece_bytes)), lines(Which)), Line);
  Value *InPiece = Builder.CreateXor(Builder.CreateAnd(Byte, detail::piece_bytes - 1),
                                     Times(Builder.CreateAnd(Line, 7), detail::run_bytes));
  return Builder.CreateInBoundsPtrAdd(Operands[Which].Tile,
                                      Builder.CreateNUWAdd(InPiece, Times(Piece, detail::piece_bytes)));
}

Value *TileProduct::rowOf(IRBuilderBase &Builder, unsigned Strip, unsigned Half) const {
  Value *First = Builder.CreateOr(Builder.CreateShl(Builder.CreateLShr(Seat, 5), 4),
                                  Builder.CreateAnd(Builder.CreateLShr(Seat, 2), 7));
  return Builder.CreateNUWAdd(First, Builder.getInt32((Strip * Threads / 2) + (8 * Half)));
}

Value *TileProduct::columnOf(IRBuilderBase &Builder, unsigned Column) const {
  return Builder.CreateNUWAdd(Builder.CreateShl(Builder.CreateAnd(Seat, 3), 1), Builder.getInt32(Column));
}

SmallVector<Value *> TileProduct::loadSums(IRBuilderBase &Builder) const {
  Type *Held = sumType(Builder.getContext());
  SmallVector<Value *> Values;
  for (const unsigned Sum : seq(sumsPerThread()))
    Values.push_back(Builder.CreateLoad(Held, Builder.CreateConstInBoundsGEP1_32(Held, Sums, Sum)));
  return Values;
}

void TileProduct::storeSums(IRBuilderBase &Builder, ArrayRef<Value *> Values) const {
  for (const auto &[Sum, V] : enumerate(Values))
    Builder.CreateStore(V, Builder.CreateConstInBoundsGEP1_32(V->getType(), Sums, Sum));
}

} // namespace ferry
