#include "host/mpi.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace ferry::runtime {
namespace {

struct MpiCall {
  std::string_view name;
  /// A letter for each argument:
  ///   r, w   a buffer that is read or written. The next `n` and `t` are its count and its type.
  ///   R, W   the same, with that many for each rank
  ///   g, s   as `W` and `R`, but only at the root
  ///   0, c   the root, and the communicator
  ///   o      an operation
  ///   i, S   an `int` or a status that is written
  ///   Q      a request that is returned
  ///   q      a request that may complete
  ///   N      how many of `q`, `S` and `I` there are, where `I` is an array of `int`
  std::string_view roles;
};

// clang-format off
constexpr auto mpi_calls = std::to_array<MpiCall>({
    {"Send", "rnt--c"},      {"Ssend", "rnt--c"},      {"Rsend", "rnt--c"},      {"Recv", "wnt--cS"},
    {"Isend", "rnt--cQ"},    {"Issend", "rnt--cQ"},    {"Irsend", "rnt--cQ"},    {"Irecv", "wnt--cQ"},
    {"Sendrecv", "rnt--wnt--cS"},                      {"Sendrecv_replace", "wnt----cS"},
    {"Wait", "qS"},          {"Waitall", "NqS"},       {"Waitany", "NqiS"},      {"Waitsome", "NqiIS"},
    {"Test", "qiS"},         {"Testall", "NqiS"},      {"Testany", "NqiiS"},     {"Testsome", "NqiIS"},
    {"Probe", "--cS"},       {"Iprobe", "--ciS"},      {"Get_count", "S-i"},
    {"Barrier", "c"},        {"Ibarrier", "cQ"},       {"Bcast", "wnt-c"},       {"Ibcast", "wnt-cQ"},
    {"Reduce", "rwnto-c"},   {"Ireduce", "rwnto-cQ"},  {"Allreduce", "rwntoc"},  {"Iallreduce", "rwntocQ"},
    {"Scan", "rwntoc"},      {"Exscan", "rwntoc"},     {"Gather", "rntgnt0c"},   {"Scatter", "sntwnt0c"},
    {"Allgather", "rntWntc"},                          {"Alltoall", "RntWntc"},
    {"Comm_rank", "ci"},     {"Comm_size", "ci"},      {"Cart_shift", "c--ii"},  {"Type_size", "-i"},
});
// clang-format on

/// A handle is an `int` in MPICH and a pointer in Open MPI. Either travels in a register.
using Handle = std::uint64_t;

const void* library_of(const void* address) {
  Dl_info found{};
  dladdr(address, &found);
  return found.dli_fbase;
}

struct MpiLibrary {
  template <class Function> static Function* find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  }
  using OfType = int(Handle, std::int64_t*, std::int64_t*);
  using OfCommunicator = int(Handle, int*);

  OfType* extent = find<OfType>("PMPI_Type_get_extent");
  OfType* true_extent = find<OfType>("PMPI_Type_get_true_extent");
  OfCommunicator* rank = find<OfCommunicator>("PMPI_Comm_rank");
  OfCommunicator* size = find<OfCommunicator>("PMPI_Comm_size");
  OfCommunicator* is_inter = find<OfCommunicator>("PMPI_Comm_test_inter");
  const void* open_mpi_null = dlsym(RTLD_DEFAULT, "ompi_request_null");
  bool is_mpich = dlsym(RTLD_DEFAULT, "MPIR_Dup_fn") != nullptr;

  [[nodiscard]] std::size_t handle_bytes() const { return is_mpich ? 4 : 8; }
  [[nodiscard]] std::size_t status_bytes() const { return is_mpich ? 20 : 24; }
  [[nodiscard]] Handle null_request() const { return is_mpich ? 0x2c00'0000 : reinterpret_cast<Handle>(open_mpi_null); }
  /// Any other operation is a function of the program's.
  [[nodiscard]] bool is_predefined(Handle operation) const {
    return is_mpich ? (operation >> 30) % 4 == 1 : library_of(reinterpret_cast<const void*>(operation)) != nullptr;
  }
  /// A program or a tool may put its own function in front of the library's.
  [[nodiscard]] bool is_own(const void* function) const {
    thread_local std::array<const void*, 16> known{};
    const void*& entry = known.at((reinterpret_cast<std::uintptr_t>(function) >> 4) % known.size());
    if (entry != function && library_of(function) == library_of(reinterpret_cast<const void*>(extent)))
      entry = function;
    return entry == function;
  }

  static const MpiLibrary& get() {
    static const MpiLibrary library;
    return library;
  }
};

/// One call, with its arguments.
class MpiArguments {
public:
  MpiArguments(std::string_view name, const std::uint64_t* words) : words_(words) {
    const auto* call = std::ranges::find(mpi_calls, name, &MpiCall::name);
    if (call != mpi_calls.end() && has_mpi() && (mpi_.is_mpich || mpi_.open_mpi_null != nullptr))
      roles = call->roles;
  }

  std::string_view roles; ///< Empty if the call is not known.

  [[nodiscard]] Handle next(char role, std::size_t from = 0) const { return words_[roles.find(role, from)]; }
  [[nodiscard]] std::size_t count(char role, std::size_t from = 0) const {
    return roles.find(role, from) != std::string_view::npos ? std::max(static_cast<int>(next(role, from)), 0) : 1;
  }
  [[nodiscard]] int about_communicator(MpiLibrary::OfCommunicator* ask) const {
    int answer = 0;
    ask(next('c'), &answer);
    return answer;
  }
  [[nodiscard]] Handle handle_at(std::uintptr_t address) const {
    Handle handle = 0;
    std::memcpy(&handle, reinterpret_cast<const void*>(address), mpi_.handle_bytes());
    return handle;
  }

  /// A derived type names all that lies between its first byte and its last.
  [[nodiscard]] HostRange buffer(std::size_t position) const {
    const char role = roles[position];
    const bool is_in_place = words_[position] == (mpi_.is_mpich ? UINT64_MAX : 1);
    if (is_in_place || ((role == 'g' || role == 's') && about_communicator(mpi_.rank) != static_cast<int>(next('0'))))
      return {};
    const auto items = static_cast<std::int64_t>(count('n', position) *
                                                 (role == 'r' || role == 'w' ? 1 : about_communicator(mpi_.size)));
    if (items == 0)
      return {};
    std::int64_t ignored = 0;
    std::int64_t stride = 0;
    std::int64_t first = 0;
    std::int64_t bytes = 0;
    mpi_.extent(next('t', position), &ignored, &stride);
    mpi_.true_extent(next('t', position), &first, &bytes);
    const std::int64_t last = (items - 1) * stride;
    return {.begin = words_[position] + first + std::min<std::int64_t>(last, 0),
            .end = words_[position] + first + bytes + std::max<std::int64_t>(last, 0)};
  }

private:
  const MpiLibrary& mpi_ = MpiLibrary::get();
  const std::uint64_t* words_;
};

} // namespace

bool has_mpi() { return MpiLibrary::get().extent != nullptr; }

bool find_mpi_touches(std::string_view name, const void* function, const std::uint64_t* arguments,
                      const Requests& requests, const std::function<void(HostRange, abi::Touch)>& touch) {
  const MpiLibrary& mpi = MpiLibrary::get();
  const MpiArguments call(name, arguments);
  if (call.roles.empty() ||
      (call.roles.find_first_of("RWgs") != std::string_view::npos && call.about_communicator(mpi.is_inter) != 0))
    return false;
  bool is_all = mpi.is_own(function);
  for (std::size_t k = 0; k < call.roles.size(); ++k) {
    const auto writes = [&](std::size_t bytes) {
      touch({.begin = arguments[k], .end = arguments[k] + bytes}, abi::Touch::write);
    };
    const char role = call.roles[k];
    if (std::string_view("rRswWg").find(role) != std::string_view::npos) {
      touch(call.buffer(k), role == 'r' || role == 'R' || role == 's' ? abi::Touch::read : abi::Touch::write);
    } else if (role == 'o') {
      is_all &= mpi.is_predefined(arguments[k]);
    } else if (role == 'i' || role == 'I') {
      writes(sizeof(int) * (role == 'I' ? call.count('N') : 1));
    } else if (role == 'S') {
      writes(mpi.status_bytes() * (name.ends_with("any") ? 1 : call.count('N')));
    } else if (role == 'q' || role == 'Q') {
      writes(mpi.handle_bytes() * call.count('N'));
    }
    // A launch may have sent a receive's buffer to the device since it began. That copy is about to be out of date.
    for (std::size_t r = 0; role == 'q' && r < call.count('N'); ++r) {
      const Handle request = call.handle_at(arguments[k] + (r * mpi.handle_bytes()));
      if (const auto known = requests.find(request); known != requests.end())
        touch(known->second, abi::Touch::write);
      else
        is_all &= request == mpi.null_request();
    }
  }
  return is_all;
}

void note_mpi_request(std::string_view name, const std::uint64_t* arguments, Requests& requests) {
  const MpiArguments call(name, arguments);
  if (!call.roles.ends_with('Q') ||
      (call.roles.find('o') != std::string_view::npos && !MpiLibrary::get().is_predefined(call.next('o'))))
    return;
  const std::size_t written = call.roles.find('w');
  requests[call.handle_at(call.next('Q'))] = written != std::string_view::npos ? call.buffer(written) : HostRange();
}

} // namespace ferry::runtime
