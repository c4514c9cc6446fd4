// Kernels call virtual functions and function pointers whose targets they have the code of. Any other target throws.
// DEFINE: %{inputs} = %S/Inputs
// RUN: %build -fplugin-arg-ferry-source=%{inputs}/shared_rule.cpp %s %{inputs}/shared_rule.cpp \
// RUN:   %{inputs}/unseen_rule.cpp -o %t && %run %t
#include "Inputs/rule.hpp"
#include "check.hpp"

#include <ferry/algorithm.hpp>

#include <memory>

namespace {

constexpr int n = 120;

struct Add : Rule {
  explicit Add(int amount) : amount(amount) {}
  [[nodiscard]] int apply(int x) const override { return x + amount; }
  int amount;
};

struct AddTwice final : Add {
  using Add::Add;
  [[nodiscard]] int apply(int x) const override { return Add::apply(Add::apply(x)); }
};

struct LookUp final : Rule {
  [[nodiscard]] int apply(int x) const override { return table[x % 3]; }
  std::vector<int> table = {10, 20, 30};
};

struct Sequence final : Rule {
  [[nodiscard]] int apply(int x) const override {
    for (const std::unique_ptr<Rule>& part : parts)
      x = part->apply(x);
    return x;
  }
  std::vector<std::unique_ptr<Rule>> parts;
};

/// Compares the device's answers with the host's.
void apply_all(const auto& rules) {
  std::vector<int> got(n);
  ferry::offload(n, [&](int i) { got[i] = rules[i % rules.size()]->apply(i); });
  for (int i = 0; i < n; ++i)
    REQUIRE(got[i] == rules[i % rules.size()]->apply(i));
}

void owned_objects() {
  std::vector<std::unique_ptr<Rule>> rules;
  rules.push_back(std::make_unique<Add>(1));
  rules.push_back(std::make_unique<AddTwice>(2));
  rules.push_back(std::make_unique<LookUp>());
  rules.push_back(make_shared_rule());
  apply_all(rules);

  auto inner = std::make_unique<Sequence>();
  inner->parts.push_back(std::make_unique<LookUp>());
  inner->parts.push_back(std::make_unique<AddTwice>(3));
  auto outer = std::make_unique<Sequence>();
  outer->parts.push_back(std::make_unique<Add>(1));
  outer->parts.push_back(std::move(inner));
  rules.push_back(std::move(outer));
  apply_all(rules);

  rules[0].reset(); // The new object is likely to get the old one's address.
  rules[0] = std::make_unique<AddTwice>(1);
  dynamic_cast<LookUp&>(*rules[2]).table = {4, 5, 6, 7};
  apply_all(rules);

  const std::shared_ptr<Rule> add = std::make_shared<Add>(5);
  const std::vector<std::shared_ptr<Rule>> shared = {add, std::make_shared<LookUp>(), add};
  apply_all(shared);
  std::vector<int> got(3);
  std::transform(ferry::par, shared.begin(), shared.end(), got.begin(),
                 [](const auto& rule) { return rule->apply(1); });
  REQUIRE(got == std::vector{6, 20, 6});
}

void objects_on_the_stack() {
  const Add add(3);
  const AddTwice twice(3);
  const LookUp look_up;
  const std::vector<const Rule*> rules = {&add, &twice, &look_up};
  apply_all(rules);
  std::vector<int> got(n);
  for (const Rule* pointer : rules) {
    const Rule& rule = *pointer;
    ferry::offload(n, [&](int i) { got[i] = rule.apply(i); });
    REQUIRE(got[7] == rule.apply(7));
  }

  ferry::offload(n, [&](int i) {
    const Add own(i);
    const AddTwice other(i);
    got[i] = (i % 2 == 0 ? own : static_cast<const Add&>(other)).apply(1);
  });
  REQUIRE(got[4] == 5 && got[5] == 11);
}

struct Weighted {
  virtual ~Weighted() = default;
  [[nodiscard]] virtual int weight() const { return base; }
  int base = 1000;
};

struct Both final : Weighted, Add {
  using Add::Add;
  [[nodiscard]] int weight() const override { return base + amount; }
  [[nodiscard]] int apply(int x) const override { return x + weight() + extra; }
  int extra = 50;
};

struct Raised : virtual Add {
  Raised() : Add(4) {}
  [[nodiscard]] int apply(int x) const override { return x + amount + height; }
  int height = 200;
};

void several_bases() {
  const Both both(2);
  const Weighted plain;
  const Add add(1);
  const Raised raised;
  apply_all(std::vector<const Rule*>{&both, &add, &raised});
  const std::vector<const Weighted*> weighted = {&both, &plain};
  const std::vector<const Rule*> rules = {&add, &both};
  std::vector<int> got(2);
  ferry::offload(2, [&](int i) { got[i] = rules[i]->apply(weighted[i]->weight()); });
  REQUIRE(got == std::vector{1003, 2052});
}

void objects_change_themselves() {
  struct Body {
    virtual ~Body() = default;
    virtual void step() { position += 1; }
    int position = 0;
  };
  struct Falling final : Body {
    void step() override { position += ++speed; }
    int speed = 0;
  };
  std::vector<std::shared_ptr<Body>> bodies(n);
  for (int i = 0; i < n; ++i)
    bodies[i] = i % 3 == 0 ? std::make_shared<Falling>() : std::make_shared<Body>();
  const auto step = [&] { ferry::offload(n, [&](int i) { bodies[i]->step(); }); };
  for (int k = 0; k < 4; ++k)
    step();
  bodies[9] = bodies[6];
  require_error({"bodies[9]", "overlaps"}, step);
  for (int i = 0; i < n; ++i)
    REQUIRE(bodies[i]->position == (i % 3 == 0 ? 10 : 4));
}

int square(int x) { return x * x; }
int negate(int x) { return -x; }

void function_pointers() {
  using Function = int (*)(int);
  std::vector<Function> functions = {square, negate, [](int x) { return x + 1; }};
  std::vector<int> got(n);
  const auto call = [&] { ferry::offload(n, [&](int i) { got[i] = functions[i % 3](i); }); };
  call();
  REQUIRE(got[9] == 81 && got[10] == -10 && got[11] == 12);
  for (const Function function : functions) {
    ferry::offload(n, [&](int i) { got[i] = function(i); });
    REQUIRE(got[7] == function(7));
  }

  for (const Function unknown : {unseen_function(), Function()}) {
    functions[1] = unknown;
    require_error({"target"}, call);
  }
  functions[1] = unseen_function();
  std::ranges::fill(got, -1);
  require_error({"cannot call 'functions[1]'"}, call);
  const Function chosen = functions[1];
  require_error({"cannot call 'chosen'"}, [&] { ferry::offload(n, [&](int i) { got[i] = chosen(i); }); });
  REQUIRE(all_equal(got, -1));
  functions[1] = square;
  call();
  REQUIRE(got[10] == 100);
}

void pointers_to_mathematical_functions() {
  const std::vector<double (*)(double)> functions = {std::sqrt, std::fabs, std::exp2};
  std::vector<double> got(functions.size());
  ferry::offload(got.size(), [&](std::size_t i) { got[i] = functions[i](4); });
  REQUIRE(got[0] == 2 && got[1] == 4 && close_to(got[2], 16));
}

void shared_pointers_are_copied() {
  const std::vector<std::shared_ptr<Rule>> rules = {std::make_shared<Add>(1), std::make_shared<Add>(2)};
  std::vector<int> got(n);
  ferry::offload(n, [&](int i) {
    std::shared_ptr<Rule> chosen = rules[0];
    if (i % 2 == 1)
      chosen = rules[1];
    got[i] = chosen->apply(i);
  });
  REQUIRE(got[4] == 5 && got[5] == 7 && rules[0].use_count() == 1 && rules[1].use_count() == 1);
}

void unknown_classes_throw() {
  std::vector<std::unique_ptr<Rule>> rules;
  rules.push_back(std::make_unique<Add>(1));
  rules.push_back(make_unseen_rule());
  require_error({"'rules[...]'", "UnseenRule", "source="}, [&] { apply_all(rules); });
  const Rule& unseen = *rules[1];
  std::vector<int> got(n);
  require_error({"virtual calls on 'unseen'", "UnseenRule"},
                [&] { ferry::offload(n, [&](int i) { got[i] = unseen.apply(i); }); });
  rules[1] = nullptr;
  require_error({"null"}, [&] { apply_all(rules); });
  rules[1] = std::make_unique<LookUp>();
  apply_all(rules);
}

struct Erased {
  [[nodiscard]] virtual int call(int i) const = 0;

protected:
  ~Erased() = default;
};

template <class Function> struct Wrapped final : Erased {
  explicit Wrapped(Function given) : function(given) {}
  [[nodiscard]] int call(int i) const override { return function(i); }
  Function function;
};

int called(const Erased& erased, const auto& after) {
  int got = 0;
  ferry::offload(1, [&](int i) { got = after(erased.call(i + 2)); });
  return got;
}

/// Such classes have only numbers in their symbols.
void unnamed_classes_stay_apart() {
  const auto plus = [](int i) { return i + 1; };
  const auto times = [](int i) { return i * 20; };
  const struct : Erased {
    [[nodiscard]] int call(int i) const override { return i + 100; }
  } first;
  const struct : Erased {
    [[nodiscard]] int call(int i) const override { return i + 200; }
  } second;
  REQUIRE(called(Wrapped(plus), times) == 60 && called(Wrapped(times), plus) == 41);
  REQUIRE(called(first, plus) == 103 && called(second, plus) == 203);
}

} // namespace

int main() {
  unnamed_classes_stay_apart();
  owned_objects();
  objects_on_the_stack();
  several_bases();
  objects_change_themselves();
  function_pointers();
  pointers_to_mathematical_functions();
  shared_pointers_are_copied();
  unknown_classes_throw();
}
