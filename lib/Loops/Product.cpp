#include "Loops/Product.h"

#include "Kernel/TileProduct.h"
#include "Loops/TileGrid.h"
#include "Memory/SharedMemory.h"
#include "Target/Target.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ferry {
namespace {

using detail::MatrixElement;

struct Factor {
  const Fetch *From;
  unsigned Side;
  MatrixElement Element;
  bool RunsAlongRounds;
  bool MayHaveRuns; ///< Its address is linear in its index and in the round, and needs no guard.
};

/// What a round adds to one of the loop's sums.
struct ProductTerm {
  std::array<Factor, 2> Factors; ///< In the order of the sides.
  bool IsSubtracted;
};

struct ProductShape {
  /// An operand's place in a stage, with the first term that has it.
  struct OperandTile {
    const Factor *Of;
    size_t Term;
    unsigned Offset;
  };

  /// The terms divide a block's registers among themselves.
  ProductShape(unsigned Rows, ArrayRef<ProductTerm> Terms) : Sides{Rows, 128 / static_cast<unsigned>(Terms.size())} {
    for (const auto &[Number, Term] : enumerate(Terms))
      for (const Factor &Own : Term.Factors)
        if (Tiles.insert({Own.From, {.Of = &Own, .Term = Number, .Offset = StageBytes}}).second)
          StageBytes += Sides[Own.Side] * detail::piece_bytes;
    SumBytes = Terms.size() * Rows * pitchOfSums() * sizeof(uint32_t);
  }

  /// With this gap, the threads that store their sums use different banks.
  [[nodiscard]] unsigned pitchOfSums() const { return Sides[1] + 8; }
  [[nodiscard]] unsigned sharedBytes() const { return std::max(Stages * StageBytes, SumBytes); }

  std::array<unsigned, 2> Sides;
  SmallMapVector<const Fetch *, OperandTile, 4> Tiles;
  unsigned StageBytes = 0, SumBytes, Stages = 3;
};

class Multiplier : TileGrid {
public:
  Multiplier(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands,
             ArrayRef<ProductTerm> Terms, const ProductShape &Shape)
      : TileGrid(D, Code, Counted, Operands,
                 {.Sides = Shape.Sides, .Threads = Threads, .Depth = depthFor(Terms), .Resident = 2, .Band = 8}),
        Terms(Terms), Shape(Shape), Depth(depthFor(Terms)), Size(detail::piece_bytes / Depth) {}

  void addForm(StringRef Name) {
    TileGrid::addForm(Name, [&] { runTile(); }).Record.uses_matrix_units = true;
  }

private:
  static unsigned depthFor(ArrayRef<ProductTerm> Terms) {
    return detail::piece_bytes / Terms[0].Factors[0].From->Load.Size;
  }

  /// The units read across the depth only what has 16 bits. Other such operands are turned on their way in.
  [[nodiscard]] bool isTurned(const Factor &Own) const { return !Own.RunsAlongRounds && Size != 2; }

  TileProduct productOf(size_t Term, Value *Step) {
    TileProduct Product{.Sums = Sums[Term],
                        .Seat = Seat,
                        .Threads = Threads,
                        .Rows = Shape.Sides[Down],
                        .Columns = Shape.Sides[Across],
                        .Depth = Depth,
                        .Waits = false};
    Value *Stage =
        W.CreateInBoundsPtrAdd(Memory, W.times(W.CreateURem(Step, W.getInt32(Shape.Stages)), Shape.StageBytes));
    for (const Factor &Own : Terms[Term].Factors)
      Product.Operands[Own.Side] = {W.CreateInBoundsPtrAdd(Stage, W.getInt32(Shape.Tiles.lookup(Own.From).Offset)),
                                    Own.Element, Own.RunsAlongRounds || isTurned(Own)};
    return Product;
  }

  /// Makes an operand's index current, and returns what its address needs to know of the round.
  Slice::Copies placeOf(unsigned Which, Value *Along, Value *Round) {
    goTo(Which, Along);
    return {{Cut.RoundNumber, W.CreateZExt(Round, Last->getType())}};
  }

  Value *addressOf(const Factor &Own, Value *Along, Value *Round) {
    return Own.From->address(W, Operands.Addresses, placeOf(Own.Side, Along, Round));
  }

  /// Whether the lines of all the operand's panels are dense, and made of aligned runs. With the array's start aligned
  /// too, no subscript can wrap around within a run.
  Value *hasRuns(const Factor &Own) {
    if (!Own.MayHaveRuns || isTurned(Own))
      return W.getFalse();
    const auto Low = [&](unsigned Along, unsigned Round) {
      return W.CreatePtrToInt(addressOf(Own, W.getInt32(Along), W.getInt32(Round)), W.getInt32Ty());
    };
    Value *First = Low(0, 0);
    Value *InLine = W.CreateSub(Low(!Own.RunsAlongRounds, Own.RunsAlongRounds), First);
    Value *Origin = W.CreatePtrToInt(originOf(Own.From->Load.I->getOperand(0), W), W.getInt32Ty());
    Value *Starts = W.CreateOr({Origin, First, Low(Own.RunsAlongRounds, !Own.RunsAlongRounds)});
    return W.CreateAnd(W.CreateICmpEQ(InLine, W.getInt32(Size)),
                       W.CreateIsNull(W.CreateAnd(Starts, detail::run_bytes - 1)));
  }

  /// Finds the position and the step of the thread's next part of a panel. Neighbouring threads have neighbouring
  /// parts, of `Length` elements each.
  std::pair<Value *, Value *> partOf(const Factor &Own, unsigned Length, Value *Turn) {
    Value *InLine = W.getInt32((Own.RunsAlongRounds ? Depth : Shape.Sides[Own.Side]) / Length);
    Value *Before = W.times(Turn, Threads); // All sizes are powers of two, so no sum carries.
    Value *Line = W.CreateNUWAdd(W.CreateUDiv(Thread, InLine), W.CreateUDiv(Before, InLine));
    Value *Along = W.times(W.CreateNUWAdd(W.CreateURem(Thread, InLine), W.CreateURem(Before, InLine)), Length);
    return Own.RunsAlongRounds ? std::pair(Line, Along) : std::pair(Along, Line);
  }

  /// A position past the edge stands for the last index, and its results are dropped.
  Value *withinEdge(unsigned Which, Value *Position) {
    return W.lesser(W.CreateAdd(Corner[Which], Position), W.plus(Count[Which], -1));
  }

  void copyRuns(const TileProduct &Product, const Factor &Own, Value *From) {
    const unsigned Length = detail::run_bytes / Size;
    const auto BytesUpTo = [&](Value *Limit, Value *Start) {
      return W.times(W.lesser(W.CreateBinaryIntrinsic(Intrinsic::usub_sat, Limit, Start), W.getInt32(Length)), Size);
    };
    for (const unsigned Turn : seq(Shape.Sides[Own.Side] * Depth / Length / Threads)) {
      const auto [Position, Step] = partOf(Own, Length, W.getInt32(Turn));
      Value *Round = W.CreateNUWAdd(From, Step);
      Value *Along = W.CreateAdd(Corner[Own.Side], Position);
      Value *Bytes = nullptr;
      if (Own.RunsAlongRounds) {
        Along = withinEdge(Own.Side, Position);
        Bytes = BytesUpTo(End, Round);
      } else {
        Bytes = W.CreateSelect(W.CreateICmpULT(Round, End), BytesUpTo(Count[Own.Side], Along), W.getInt32(0));
      }
      Value *To = Product.element(W, Own.Side, Position, Step);
      createCopyRun(W, To, addressOf(Own, Along, Round), Align(detail::run_bytes), Bytes);
    }
  }

  /// A batch's loads all come before its stores, so that they are in flight together. A thread gathers whole runs of an
  /// operand that is turned.
  void copyElements(const TileProduct &Product, const Factor &Own, Value *From) {
    constexpr unsigned Batch = 16;
    const unsigned Length = isTurned(Own) ? detail::run_bytes / Size : 1;
    const auto CopyBatch = [&](Value *Number) {
      SmallVector<std::pair<Value *, Value *>> Stores;
      for (const unsigned InBatch : seq(Batch / Length)) {
        auto [Position, Step] = partOf(Own, 1, W.CreateOr(W.times(Number, Batch / Length), InBatch));
        Step = W.times(Step, Length);
        Value *Part = Constant::getNullValue(FixedVectorType::get(Own.From->Load.I->getType(), Length));
        for (const unsigned Further : seq(Length)) {
          Value *Round = W.CreateNUWAdd(From, W.CreateOr(Step, Further));
          Value *Element =
              Own.From->load(W, Operands.Addresses,
                             placeOf(Own.Side, withinEdge(Own.Side, Position), W.lesser(Round, W.plus(End, -1))));
          Element = W.CreateSelect(W.CreateICmpULT(Round, End), Element, Constant::getNullValue(Element->getType()));
          Part = Length == 1 ? Element : W.CreateInsertElement(Part, Element, Further);
        }
        Stores.emplace_back(Part, Product.element(W, Own.Side, Position, Step));
      }
      for (const auto &[Part, To] : Stores)
        W.CreateStore(Part, To);
    };
    W.loop(W.getInt32(Shape.Sides[Own.Side] * Depth / Threads / Batch), CopyBatch, /*Unrolls=*/1);
  }

  /// Returns the shared memory to the block, with nothing in flight.
  void runRounds(Value *First, Value *Rounds) {
    End = W.CreateAdd(First, Rounds);
    Writer::Values HaveRuns;
    for (const auto &Own : make_second_range(Shape.Tiles))
      HaveRuns.push_back(hasRuns(*Own.Of));
    Value *Steps = W.pieces(Rounds, W.getInt32(Depth));
    const auto Fill = [&](Value *Step) {
      W.when(W.CreateICmpULT(Step, Steps), [&] {
        Value *From = W.CreateAdd(First, W.times(Step, Depth));
        for (const auto &[Own, HasRuns] : zip(make_second_range(Shape.Tiles), HaveRuns)) {
          const TileProduct Product = productOf(Own.Term, Step);
          W.when(HasRuns, [&] { copyRuns(Product, *Own.Of, From); }, [&] { copyElements(Product, *Own.Of, From); });
        }
      });
    };
    const unsigned Ahead = Shape.Stages - 1;
    const auto Await = [&] { createMarker(W, Marker::AwaitRuns, W.getVoidTy(), W.getInt32(Ahead - 1)); };
    W.loop(W.getInt32(Ahead), [&](Value *Step) { Fill(Step), Await(); }, /*Unrolls=*/1);
    const auto RunStep = [&](Value *Step) {
      W.barrier(); // This step's stage is full, and no thread still reads the one that is filled next.
      SmallVector<TileProduct, 2> Products;
      for (const size_t Term : seq(Terms.size()))
        Products.emplace_back(productOf(Term, Step)).create(W);
      Fill(W.plus(Step, static_cast<int>(Ahead)));
      Await();
      for (TileProduct &Product : Products) {
        Product.Depth = 0;
        Product.Waits = true;
        Product.create(W);
      }
    };
    W.loop(Steps, RunStep, /*Unrolls=*/1);
    W.barrier();
  }

  void runTile() {
    Memory = createSharedMemory(W.module(), Shape.sharedBytes(), Align(detail::matrix_alignment));
    Seat = createMarker(W, Marker::Seat, W.getInt32Ty(), Thread);
    const Pieces::Seat At{Cut.createRecord(W), W.getInt32(0)};
    Type *Sum = Cut.state(W, At).front()->getType();
    SmallVector<TileProduct, 2> Layouts;
    for (const size_t Term : seq(Terms.size())) {
      Sums.push_back(W.variable(Sum, Shape.Sides[Down] * Shape.Sides[Across] / Threads));
      const TileProduct &Layout = Layouts.emplace_back(productOf(Term, W.getInt32(0)));
      Layout.storeSums(W, SmallVector<Value *>(Layout.sumsPerThread(), Constant::getNullValue(Sum)));
    }

    for (const unsigned Which : {Down, Across})
      goTo(Which, Corner[Which]);
    const auto [First, Rounds] = ownRounds();
    W.when(Operands.IsReachedByAll ? Cut.before(W, At) : W.getTrue(), [&] { runRounds(First, Rounds); });

    const auto PlaceOfSum = [&](size_t Term, Value *Row, Value *Column) {
      Value *Line = W.CreateNUWAdd(Row, W.getInt32(Term * Shape.Sides[Down]));
      return W.CreateInBoundsGEP(Sum, Memory, W.CreateNUWAdd(W.times(Line, Shape.pitchOfSums()), Column));
    };
    for (const auto &[Term, Layout] : enumerate(Layouts)) {
      const SmallVector<Value *> Own = Layout.loadSums(W);
      for (unsigned Number = 0; Number < Own.size(); Number += 2) {
        const auto [Strip, Half, Column] = Layout.cellOf(Number);
        Value *Pair = W.CreateInsertElement(W.CreateVectorSplat(2, Own[Number]), Own[Number + 1], 1);
        W.CreateStore(Pair, PlaceOfSum(Term, Layout.rowOf(W, Strip, Half), Layout.columnOf(W, Column)));
      }
    }
    W.barrier();

    Value *Width = W.getInt32(Shape.Sides[Across]);
    Value *Column = W.CreateURem(Thread, Width);
    Value *AlongAcross = W.CreateAdd(Corner[Across], Column);
    const auto FinishRow = [&](Value *Row) {
      Value *AlongDown = W.CreateAdd(Corner[Down], Row);
      goTo(Down, AlongDown);
      start(At);
      Writer::Values Parts;
      for (const auto &[Number, Term] : enumerate(Terms)) {
        Value *&Part = Parts.emplace_back(W.CreateLoad(Sum, PlaceOfSum(Number, Row, Column)));
        if (Term.IsSubtracted)
          Part = Sum->isFloatTy() ? W.CreateFNeg(Part) : W.CreateNeg(Part);
      }
      Cut.setState(W, At, Cut.Folds.combine(W, Cut.state(W, At), Parts));
      finish(At, {AlongDown, AlongAcross});
    };
    W.when(W.CreateICmpULT(AlongAcross, Count[Across]), [&] {
      constexpr unsigned ShortEnding = 100;
      goTo(Across, AlongAcross);
      W.loop(W.CreateUDiv(Thread, Width),
             W.lesser(W.CreateSub(Count[Down], Corner[Down]), W.getInt32(Shape.Sides[Down])),
             W.getInt32(Threads / Shape.Sides[Across]), FinishRow, Cut.sizeOfAfter() <= ShortEnding ? 8 : 1);
    });
  }

  /// One block's copies and its ending overlap with the products of another, so two small ones beat a large one.
  static constexpr unsigned Threads = detail::crew_size;

  const ArrayRef<ProductTerm> Terms;
  const ProductShape &Shape;
  const unsigned Depth, Size; ///< The rounds in a panel, and the bytes in an element.
  Value *Memory = nullptr, *Seat = nullptr, *End = nullptr;
  Writer::Values Sums; ///< For each term.
};

} // namespace

/// The factors of the product that a round adds to the sum, or subtracts from it. Where operations may be fused, the
/// product of two numbers of 16 bits need not be rounded to their type.
static std::optional<std::array<Value *, 2>> factorsIn(PHINode &Sum, Value *Next, bool &IsSubtracted) {
  Value *A = nullptr;
  Value *B = nullptr;
  if (match(Next, m_Intrinsic<Intrinsic::fma>(m_Value(A), m_Value(B), m_Specific(&Sum))) ||
      match(Next, m_Intrinsic<Intrinsic::fmuladd>(m_Value(A), m_Value(B), m_Specific(&Sum))))
    return {{A, B}};
  Value *Term = nullptr;
  IsSubtracted =
      match(Next, m_CombineOr(m_FSub(m_Specific(&Sum), m_Value(Term)), m_Sub(m_Specific(&Sum), m_Value(Term))));
  if (!IsSubtracted &&
      !match(Next, m_CombineOr(m_c_FAdd(m_Specific(&Sum), m_Value(Term)), m_c_Add(m_Specific(&Sum), m_Value(Term)))))
    return std::nullopt;
  while (isa<FPExtInst, FPTruncInst>(Term) && cast<Instruction>(Term)->hasAllowContract())
    Term = cast<Instruction>(Term)->getOperand(0);
  if (match(Term, m_CombineOr(m_FMul(m_Value(A), m_Value(B)), m_Mul(m_Value(A), m_Value(B)))))
    return {{A, B}};
  return std::nullopt;
}

/// What a factor is, if it is just that load in a wider type.
static std::optional<MatrixElement> elementOf(Value *Factor, Value *Load) {
  Type *Held = Load->getType();
  if (Held->isIntegerTy(8) && match(Factor, m_ZExtOrSExt(m_Specific(Load))))
    return isa<SExtInst>(Factor) ? MatrixElement::int8 : MatrixElement::uint8;
  // Many programs keep a bfloat16 in an integer, and shift it into a float.
  if (Held->isIntegerTy(16) && match(Factor, m_BitCast(m_Shl(m_ZExtOrSExt(m_Specific(Load)), m_SpecificInt(16)))))
    return MatrixElement::bfloat16;
  if (Held->is16bitFPTy() && (Factor == Load || match(Factor, m_FPExt(m_Specific(Load)))))
    return Held->isBFloatTy() ? MatrixElement::bfloat16 : MatrixElement::float16;
  return Held->isFloatTy() && Factor == Load ? std::optional(MatrixElement::float32) : std::nullopt;
}

static bool isLinear(const Fetch &F, const Nest &Code, const Loop &L, uint32_t Dimension) {
  const std::optional<Strides::Line> AlongRounds = Code.Offsets.along(Code.Offsets.of(F.Load.Pointer), L);
  const std::optional<Strides::Line> Mixed =
      AlongRounds ? Code.Offsets.along(AlongRounds->Stride, Dimension) : std::nullopt;
  return AlongRounds && Mixed && Mixed->Stride == Polynomial() && Code.Offsets.along(AlongRounds->Rest, Dimension);
}

static std::optional<ProductTerm> termOf(PHINode &Sum, const Draft &D, const Nest &Code, const Loop &L,
                                         const SharedOperands &Operands, uint32_t DownDimension) {
  auto *Next = dyn_cast<Instruction>(Sum.getIncomingValueForBlock(L.getLoopLatch()));
  ProductTerm Term{};
  const auto Multiplied = Next ? factorsIn(Sum, Next, Term.IsSubtracted) : std::nullopt;
  if (!Multiplied || !(Sum.getType()->isFloatTy() || Sum.getType()->isIntegerTy(32)))
    return std::nullopt;
  for (Value *Own : *Multiplied)
    for (const auto &[F, Side, RunsAlongRounds] : zip(Operands.Loads, Operands.Sides, Operands.RunAlongRounds))
      if (const auto Element = elementOf(Own, F.Load.I); Element && Side != SharedOperands::Neither) {
        const uint32_t Dimension = Side == SharedOperands::Down ? DownDimension : D.Order.back();
        Term.Factors[Side] = {&F, Side, *Element, RunsAlongRounds, !F.IsGuarded && isLinear(F, Code, L, Dimension)};
      }
  const auto &[Left, Right] = Term.Factors;
  if (!Left.From || !Right.From || (Sum.getType()->isFloatTy() && Left.Element != Right.Element) ||
      (Left.Element == MatrixElement::float32 &&
       !(Next->hasApproxFunc() && targetOf(*D.Body->getParent()).traits().MultipliesShortFloats)))
    return std::nullopt;
  return Term;
}

/// Returns a term for each of the loop's sums, if the matrix units can do all that it does.
static SmallVector<ProductTerm, 2> findTerms(const Draft &D, const Nest &Code, const CountedLoop &Counted,
                                             const SharedOperands &Operands) {
  const Loop &L = *Counted.L;
  const Carried Folds(Counted, D.Shared.Rules);
  if (!Operands.DownDimension || Folds.Obstacle || Folds.Phis.size() > 2 || !Operands.isAllThatItReads(Code, L))
    return {};
  SmallVector<ProductTerm, 2> Terms;
  for (PHINode *Sum : Folds.Phis) {
    const std::optional<ProductTerm> Term = termOf(*Sum, D, Code, L, Operands, *Operands.DownDimension);
    if (!Term || (!Terms.empty() && Term->Factors[0].From->Load.Size != Terms[0].Factors[0].From->Load.Size))
      return {};
    Terms.push_back(*Term);
  }
  return Terms;
}

bool addProduct(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands, size_t Number) {
  const SmallVector<ProductTerm, 2> Terms = findTerms(D, Code, Counted, Operands);
  if (Terms.empty())
    return false;
  const unsigned Room = targetOf(*D.Body->getParent()).traits().UsualSharedBytes;
  const ProductShape Large(128, Terms);
  ProductShape Small(64, Terms);
  Small.Stages = Room / Small.StageBytes;
  const bool IsLarge = Number == 0 && Large.sharedBytes() <= Room;
  D.Shared.tell({Remark::Kind::Product}, Counted.L);
  Multiplier(D, Code, Counted, Operands, Terms, IsLarge ? Large : Small).addForm(IsLarge ? "large_product" : "product");
  return IsLarge;
}

} // namespace ferry
