// Stands in for libcuda.so.1, with two like GPUs whose memory is the host's and whose kernels do nothing.
// It keeps the rules of NVIDIA's manual for contexts, aborts where that leaves the result undefined, and prints the
// calls that tests look for. mock_driver.py adds every other function, as one that succeeds.
//
//   MOCK_INIT     what cuInit returns           MOCK_BUSY           a mask of the GPUs that other processes hold
//   MOCK_VERSION  the driver's, such as 12040   MOCK_MIG=1          the GPUs are slices of one
//   MOCK_SM       the GPUs' architecture        MOCK_OLD_CUBINS=1   it knows no cubin but those that it compiles
//   CUDA_DISABLE_PTX_JIT=1, as in the real one  MOCK_NO_GRAPHS=1    it has no memory for a graph
//   MOCK_LINKED   a file for the first PTX that its linker was given
//   MOCK_LINK_MS  how long that takes          MOCK_WAITS=1        it prints each wait of the host's
//
// A launch from PTX also prints each 32-bit argument that has 0x7e57 in its upper half. With LD_PRELOAD, this library
// also stops the clock, so that each launch seems to follow the last at once.
#include <elf.h>
#include <pthread.h>
#include <signal.h> // NOLINT(modernize-deprecated-headers): for POSIX's functions.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

enum Result : short {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  unavailable = 46,
  invalid_image = 200,
  invalid_context = 201,
  jit_disabled = 223,
  invalid_handle = 400,
  context_destroyed = 709,
  not_in_a_capture = 900
};

struct Context {
  int gpu = 0;
  int holders = 0;
  unsigned long long id = 0; ///< Zero while it is not active.
};

/// A stream, an event, a module or a function.
struct Object {
  Context* context;
  unsigned long long context_id;
  std::string code;         ///< The PTX of a module, or that of a function from its name on.
  bool is_programs = false; ///< A stream that blocks, which none of Ferry's does.
  bool is_captured = false;
};

/// A launch, or a node of a graph.
struct Kernel {
  Kernel(const Object* function, void* const* parameters, bool overlaps) : function(function), overlaps(overlaps) {
    const std::string& code = function->code;
    const std::size_t size = code.find("_param_1[");
    const auto* words =
        size != std::string::npos && parameters != nullptr ? static_cast<unsigned*>(parameters[1]) : nullptr;
    for (long k = 0; words != nullptr && 4 * k < std::strtol(&code[size + std::strlen("_param_1[")], nullptr, 10); ++k)
      if (words[k] >> 16 == 0x7e57)
        marks += ", mark " + std::to_string(words[k] & 0xffff);
  }

  const Object* function;
  bool overlaps;
  std::string marks;
};
using Graph = std::vector<Kernel>; ///< The handle of a node is its position, plus one.

struct Block {
  Context* context;
  std::size_t bytes;
  bool is_on_host;
};

struct Lock {
  static inline pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  Lock() { pthread_mutex_lock(&mutex); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&mutex); }
};

Result state = not_initialized;
std::array<Context, 2> primaries = {{{.gpu = 0}, {.gpu = 1}}};
unsigned long long latest_id = 0;
std::map<const char*, Block>& blocks = *new std::map<const char*, Block>;
thread_local Context* current = nullptr;
bool has_capture = false;
thread_local int capture_mode = 0;

int setting(const char* name, int otherwise = 0) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

template <class T> Result give(T* place, T value) {
  *place = value;
  return success;
}

Result give_bytes(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return success;
}

/// The real one starts threads where this is called, and they inherit the caller's mask.
void start_threads() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (sigismember(&blocked, SIGUSR1) == 0)
    std::puts("driver: a thread that takes signals");
}

/// The real one needs a stack of some size, and rounds numbers.
[[gnu::noinline]] void work() {
  const std::array<volatile float, 16 << 10> numbers = {1, 3};
  const volatile float third = numbers[0] / numbers[1];
  static_cast<void>(third);
}

Result check_current() {
  work();
  if (state != success)
    return state;
  if (current == nullptr)
    return invalid_context;
  return current->id != 0 ? success : context_destroyed;
}

/// Of a call that takes objects. A null one is the default stream.
Result check_objects(const Object* first, const Object* second = nullptr) {
  if (state != success)
    return state;
  for (const Object* object : {first, second})
    if (object != nullptr && object->context_id != object->context->id) {
      std::fputs("driver: a handle was used after its context was destroyed\n", stderr);
      std::abort();
    }
  if (const Result result = check_current(); result != success)
    return result;
  for (const Object* object : {first, second})
    if (object != nullptr && object->context != current)
      return invalid_handle;
  return success;
}

Result create(Object** made, const Object* parent = nullptr) {
  const Result result = check_objects(parent);
  return result != success ? result : give(made, new Object{current, current->id, {}});
}

Result allocate(void** memory, std::size_t bytes, bool is_on_host) {
  if (const Result result = check_current(); result != success)
    return result;
  if (constexpr int relaxed = 2; has_capture && capture_mode != relaxed)
    return not_in_a_capture;
  *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*memory == MAP_FAILED)
    return out_of_memory;
  const Lock lock;
  blocks[static_cast<char*>(*memory)] = {current, bytes, is_on_host};
  return success;
}

const Block* block_at(const void* address) {
  const Lock lock;
  auto at = blocks.upper_bound(static_cast<const char*>(address));
  if (at == blocks.begin())
    return nullptr;
  --at;
  return address < at->first + at->second.bytes ? &at->second : nullptr;
}

/// Of a call that takes a stream, and memory of the current GPU's.
Result check_memory(const void* memory, const Object* stream) {
  if (const Result result = check_objects(stream); result != success)
    return result;
  const Block* block = block_at(memory);
  return block != nullptr && block->context == current ? success : invalid_value;
}

Result copy(void* to, const void* from, std::size_t bytes, const void* on_device, const Object* stream) {
  const Result result = check_memory(on_device, stream);
  return result != success ? result : give_bytes(to, from, bytes);
}

void destroy(Context& context) {
  const Lock lock;
  context.id = 0;
  std::erase_if(blocks, [&](const auto& entry) {
    return entry.second.context == &context &&
           mprotect(const_cast<char*>(entry.first), entry.second.bytes, PROT_NONE) == 0;
  });
}

Result run(const Kernel& kernel, const Object* stream) {
  const Result result = check_objects(kernel.function, stream);
  const std::string& code = kernel.function->code;
  if (kernel.overlaps && !code.empty() && code.find("griddepcontrol.wait") > code.find("\n}")) {
    std::fputs("driver: a kernel started early, and does not wait for the one before it\n", stderr);
    std::abort();
  }
  if (result == success)
    std::printf("driver: launch on GPU %d%s%s%s\n", current->gpu, kernel.marks.c_str(),
                kernel.overlaps && !kernel.marks.empty() ? ", early" : "",
                stream != nullptr && stream->is_programs ? ", on the program's stream" : "");
  return result;
}

void note_wait(const char* what) {
  if (setting("MOCK_WAITS") != 0)
    std::printf("driver: wait for %s\n", what);
}

constexpr Elf64_Addr own_cubin = 1; // In place of an entry point.

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {
int cuInit() {
  std::puts("driver: cuInit");
  start_threads();
  if (const int failure = setting("MOCK_INIT"); failure != 0 || state != not_initialized)
    return failure != 0 ? failure : state;
  std::atexit([] { state = deinitialized; });
  return state = success;
}
int cuDriverGetVersion(int* version) { return give(version, setting("MOCK_VERSION", 12040)); }
int cuGetErrorString(int error, const char** text) {
  thread_local std::array<char, 32> words;
  std::snprintf(words.data(), words.size(), "mock error %d", error);
  return give<const char*>(text, words.data());
}

int cuDeviceGetCount(int* count) { return give<int>(count, primaries.size()); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name) { return give_bytes(name, "Mock GPU", sizeof "Mock GPU"); }
int cuDeviceGetUuid(char* uuid, int gpu) {
  return give_bytes(uuid, gpu == 0 || setting("MOCK_MIG") != 0 ? "0123456789abcdef" : "fedcba9876543210", 16);
}
int cuDeviceTotalMem_v2(std::size_t* bytes) { return give(bytes, std::size_t{1} << 30); }
int cuDeviceGetAttribute(int* value, int which) {
  const int major = 75;
  const int minor = 76;
  const int architecture = setting("MOCK_SM", 90);
  if (which == major)
    return give(value, architecture / 10);
  return give(value, which == minor ? architecture % 10 : 1024);
}

int cuDevicePrimaryCtxRetain(Context** context, int gpu) {
  if (((setting("MOCK_BUSY") >> gpu) & 1) != 0)
    return unavailable;
  Context& primary = primaries.at(gpu);
  if (primary.id == 0) {
    std::printf("driver: context on GPU %d\n", gpu);
    start_threads();
    primary.id = ++latest_id;
  }
  ++primary.holders;
  return give(context, &primary);
}
int cuDevicePrimaryCtxRelease_v2(int gpu) {
  if (--primaries.at(gpu).holders == 0) {
    std::printf("driver: GPU %d is released\n", gpu);
    destroy(primaries.at(gpu));
  }
  return success;
}
int cuDevicePrimaryCtxReset_v2(int gpu) {
  destroy(primaries.at(gpu));
  return success;
}
int cuDevicePrimaryCtxGetState(int gpu, unsigned* flags, int* is_active) {
  return give(flags, 0U) + give<int>(is_active, primaries.at(gpu).id != 0);
}
int cuCtxCreate_v2(Context** context, unsigned /*flags*/, int gpu) {
  return give(context, current = new Context{.gpu = gpu, .id = ++latest_id});
}
int cuCtxGetCurrent(Context** context) { return state != success ? state : give(context, current); }
int cuCtxSetCurrent(Context* context) { return state != success ? state : give(&current, context); }
int cuCtxGetId(const Context* context, unsigned long long* id) {
  if (state != success)
    return state;
  return context->id == 0 ? context_destroyed : give(id, context->id);
}
int cuCtxSynchronize() { return note_wait("all streams"), check_current(); }
int cuCtxGetLimit(std::size_t* value) { return give<std::size_t>(value, 1024) + check_current(); }
int cuCtxSetLimit() { return check_current(); }

int cuStreamCreate(Object** stream, unsigned flags) {
  const Result result = create(stream);
  return result != success ? result : give(&(*stream)->is_programs, flags == 0);
}
int cuStreamSynchronize(const Object* stream) {
  note_wait(stream != nullptr && stream->is_programs ? "the program's stream" : "Ferry's stream");
  return check_objects(stream);
}
int cuStreamBeginCapture_v2(Object* stream) { return give(&stream->is_captured, has_capture = true); }
int cuStreamEndCapture(Object* stream) { return give(&stream->is_captured, has_capture = false); }
int cuThreadExchangeStreamCaptureMode(int* mode) { return give(mode, std::exchange(capture_mode, *mode)); }
int cuStreamIsCapturing(const Object* stream, int* status) {
  return give<int>(status, stream != nullptr && stream->is_captured);
}
int cuStreamWaitEvent(const Object* stream) {
  std::puts("driver: wait for an event");
  return check_objects(stream);
}
int cuEventCreate(Object** event) { return create(event); }
int cuEventRecord(const Object* event, const Object* stream) { return check_objects(event, stream); }
int cuEventSynchronize(const Object* event) { return check_objects(event); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header's names are reserved.
int clock_gettime(clockid_t /*clock*/, timespec* now) noexcept { return give(now, timespec{}); }
int cuLinkCreate_v2(unsigned /*count*/, void* /*options*/, void* /*values*/, Object** link) { return create(link); }
int cuLinkAddData_v2(void* /*link*/, int /*kind*/, const char* ptx) {
  // The real compiler, too, registers exit handlers at its first use, and cannot go on after them.
  static std::atomic<bool> has_ended = false;
  [[maybe_unused]] static const int registered = std::atexit([] { has_ended = true; });
  if (std::strstr(ptx, ".entry") == nullptr)
    return invalid_image;
  std::this_thread::sleep_for(std::chrono::milliseconds(setting("MOCK_LINK_MS")));
  if (has_ended)
    std::abort();
  static int links = 0;
  if (const char* path = std::getenv("MOCK_LINKED"); path != nullptr && links++ == 0)
    std::ofstream(path) << ptx;
  return setting("CUDA_DISABLE_PTX_JIT") != 0 ? jit_disabled : success;
}
int cuLinkComplete(void* /*link*/, const void** cubin, std::size_t* size) {
  const int wide_addresses = 0x400;
  static Elf64_Ehdr header;
  give_bytes(header.e_ident, ELFMAG "\2\1\1\63\7", 9); // 64 bits, little-endian, version 7 of CUDA's ABI.
  header.e_type = ET_EXEC;
  header.e_machine = EM_CUDA;
  header.e_entry = own_cubin;
  header.e_flags = setting("MOCK_SM", 90) | wide_addresses;
  return give<const void*>(cubin, &header) + give(size, sizeof header);
}
int cuModuleLoadData(Object** module, const void* image) {
  const bool is_ptx = std::memcmp(image, ELFMAG, SELFMAG) != 0;
  const bool is_from_ptxas = !is_ptx && static_cast<const Elf64_Ehdr*>(image)->e_entry != own_cubin;
  if (is_ptx && setting("CUDA_DISABLE_PTX_JIT") != 0)
    return jit_disabled;
  if (is_from_ptxas && setting("MOCK_OLD_CUBINS") != 0)
    return invalid_image;
  std::printf("driver: load %s\n", is_from_ptxas ? "a cubin" : "PTX");
  const Result result = create(module);
  if (result == success && is_ptx)
    (*module)->code = static_cast<const char*>(image);
  return result;
}
int cuModuleLoadDataEx(Object** module, const void* image) { return cuModuleLoadData(module, image); }
int cuModuleGetFunction(Object** function, const Object* module, const char* name) {
  const Result result = create(function, module);
  if (const std::size_t start = module->code.find(std::string(" ") + name + "(");
      result == success && start != std::string::npos)
    (*function)->code = module->code.substr(start, module->code.find("\n}", start) + 2 - start);
  return result;
}
int cuFuncGetAttribute(int* value, int which) { return give(value, which == 0 ? 1024 : 0); }
int cuFuncGetParamInfo(void* /*function*/, std::size_t number, std::size_t* offset, std::size_t* size) {
  return number == 0 ? give<std::size_t>(offset, 0) + give(size, sizeof(void*)) : invalid_value;
}

int cuLaunchKernel(const Object* function, int, int, int, int, int, int, unsigned /*shared*/, const Object* stream) {
  return run({function, nullptr, false}, stream);
}
struct LaunchConfiguration {
  std::array<unsigned, 7> sizes;
  const Object* stream;
  const void* attributes;
  unsigned attribute_count;
};
int cuLaunchKernelEx(const LaunchConfiguration* configuration, const Object* function, void** parameters) {
  return run({function, parameters, configuration->attribute_count != 0}, configuration->stream);
}

struct KernelNode {
  const Object* function;
  std::array<unsigned, 7> sizes;
  void** parameters;
};
int cuGraphCreate(Graph** graph) { return give(graph, new Graph); }
int cuGraphAddKernelNode_v2(std::size_t* node, Graph* graph, void* /*earlier*/, std::size_t /*count*/,
                            const KernelNode* described) {
  graph->emplace_back(described->function, described->parameters, false);
  return give(node, graph->size());
}
int cuGraphAddDependencies_v2(Graph* graph, const std::size_t* from, const std::size_t* to) {
  graph->at(*to - 1).overlaps = true;
  return *to == *from + 1 ? success : invalid_value;
}
int cuGraphInstantiateWithFlags(Graph** executable, const Graph* graph) {
  std::puts("driver: build a graph");
  return setting("MOCK_NO_GRAPHS") != 0 ? out_of_memory : give(executable, new Graph(*graph));
}
int cuGraphExecKernelNodeSetParams_v2(Graph* executable, std::size_t node, const KernelNode* described) {
  Kernel& kernel = executable->at(node - 1);
  kernel = {described->function, described->parameters, kernel.overlaps};
  return check_objects(kernel.function);
}
int cuGraphLaunch(const Graph* executable, const Object* stream) {
  std::puts("driver: launch a graph");
  for (const Kernel& kernel : *executable)
    if (const Result result = run(kernel, stream); result != success)
      return result;
  return success;
}
int cuGraphDestroy(const Graph* graph) { return delete graph, success; }
int cuGraphExecDestroy(const Graph* executable) { return delete executable, success; }

int cuMemAlloc_v2(void** memory, std::size_t bytes) { return allocate(memory, bytes, false); }
int cuMemAllocFromPoolAsync(void** memory, std::size_t bytes) { return allocate(memory, bytes, false); }
int cuMemAllocHost_v2(void** memory, std::size_t bytes) { return allocate(memory, bytes, true); }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return allocate(memory, bytes, true); }
int cuMemHostRegister_v2() { return check_current(); }
int cuMemFree_v2(char* memory) {
  if (const Result result = check_memory(memory, nullptr); result != success)
    return result;
  const Lock lock;
  return munmap(memory, blocks.extract(memory).mapped().bytes);
}
int cuPointerGetAttributes(unsigned count, const int* which, int** answers, const void* address) {
  const int memory_type = 2;
  const int device_ordinal = 9;
  const Block* block = block_at(address);
  for (unsigned k = 0; k < count && block != nullptr; ++k)
    if (which[k] == memory_type)
      *answers[k] = block->is_on_host ? 1 : 2;
    else if (which[k] == device_ordinal)
      *answers[k] = block->context->gpu;
  return state;
}
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, const Object* stream) {
  return copy(to, from, bytes, to, stream);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, const Object* stream) {
  return copy(to, from, bytes, from, stream);
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes, const Object* stream) {
  return copy(to, from, bytes, to, stream);
}
int cuMemsetD8Async(void* memory, unsigned char value, std::size_t bytes, const Object* stream) {
  const Result result = check_memory(memory, stream);
  if (result == success)
    std::memset(memory, value, bytes);
  return result;
}
}
// NOLINTEND(readability-identifier-naming)
