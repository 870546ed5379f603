// Sends the products that are known to miss straight to PyTorch's own kernel, without entering Python. bypass.py
// compiles this against the PyTorch that is installed, because PyTorch's stable C interface cannot register addmm.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <map>
#include <mutex>
#include <string_view>

namespace {

// The number of calls of each signature that is known to miss.
struct Misses {
  std::mutex lock;
  std::map<std::string, uint64_t, std::less<>> calls;
};

// DLPack's code for a type, or -1 if it is not known here.
int64_t type_code(at::ScalarType type) {
  if (type == at::kHalf || type == at::kFloat || type == at::kDouble) return 2;
  if (type == at::kBFloat16) return 4;
  return type == at::kFloat8_e4m3fn ? 10 : type == at::kFloat8_e5m2 ? 12 : type == at::kInt ? 0 : -1;
}

// The same words as in array.c and router.c of src/python/native. It stays empty for operands that are too unusual to
// describe here.
class Signature {
public:
  // The arguments from `first_option` up to `first_keyword` are options.
  Signature(c10::ArrayRef<c10::IValue> arguments, size_t first_option, size_t first_keyword) {
    words[0] = 0;
    for (size_t i = 0; i < arguments.size() && whole; i++) {
      if (i >= first_option && i < first_keyword)
        whole = i - first_option < MAX_OPTIONS && add_option(arguments[i], 1 + CODE_BITS * (i - first_option));
      else if (arguments[i].isTensor())
        whole = add(arguments[i].toTensor());
      else
        words[0] |= !arguments[i].toScalar().equal(1);
    }
  }

  std::string_view bytes() const { return {reinterpret_cast<const char *>(words), whole ? count * sizeof *words : 0}; }

private:
  static constexpr size_t MAX_WORDS = 1 + 8 * 12, MAX_OPTIONS = 12, CODE_BITS = 5;
  static constexpr int64_t OTHER = 31;

  bool add_option(const c10::IValue &value, size_t shift) {
    if (value.isNone() || (value.isBool() && !value.toBool()) || (value.isList() && value.toListRef().empty()))
      return true;
    if (value.isList() && value.toListRef().size() == 1) return add_option(value.toListRef()[0], shift);
    if (value.isTensor() && !value.toTensor().defined()) return true;
    const int64_t number = value.isTensor() ? 0 : value.isBool() ? 1 : value.isInt() ? value.toInt() : -1;
    words[0] |= (number >= 0 && number < OTHER ? number + 1 : OTHER) << shift;
    return !value.isTensor() || add(value.toTensor());
  }

  bool add(const at::Tensor &tensor) {
    const int64_t code = type_code(tensor.scalar_type());
    if (tensor.dim() > 3 || !tensor.has_storage() || code < 0 || count + 12 > MAX_WORDS) return false;
    const uintptr_t address = reinterpret_cast<uintptr_t>(tensor.const_data_ptr());
    // These are DLPack's codes for a GPU and for the host.
    words[count++] = tensor.is_cuda() ? 2 : 1;
    words[count++] = tensor.is_cuda() ? tensor.get_device() : 0;
    words[count++] = code;
    words[count++] = 8 * tensor.element_size();
    words[count++] = address % 16;
    words[count++] = tensor.dim();
    for (const int64_t size : tensor.sizes()) words[count++] = size;
    for (const int64_t stride : tensor.strides()) words[count++] = stride;
    return true;
  }

  int64_t words[MAX_WORDS];
  size_t count = 1;
  bool whole = true;
};

struct Bypass final : c10::OperatorKernel {
  Bypass(Misses &misses, c10::SafeKernelFunction original, c10::SafeKernelFunction router, size_t first_option,
         size_t first_keyword)
      : misses(misses), original(std::move(original)), router(std::move(router)), first_option(first_option),
        first_keyword(first_keyword) {}

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, c10::Stack *stack) {
    const Signature signature(torch::jit::last(*stack, op.schema().arguments().size()), first_option, first_keyword);
    std::unique_lock<std::mutex> held(misses.lock);
    const auto found = misses.calls.find(signature.bytes());
    const bool is_miss = found != misses.calls.end();
    if (is_miss) found->second++;
    held.unlock();
    (is_miss ? original : router).callBoxed(op, keys, stack);
  }

  Misses &misses;
  const c10::SafeKernelFunction original, router;
  const size_t first_option, first_keyword;
};

c10::SafeKernelFunction present_kernel(const char *name, const char *key) {
  const std::string full = std::string("aten::") + name;
  const size_t dot = full.find('.');
  const std::string overload = dot == std::string::npos ? "" : full.substr(dot + 1);
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow(full.substr(0, dot).c_str(), overload.c_str());
  return op.getComputedKernelForDispatchKey(c10::parseDispatchKey(key));
}

} // namespace

extern "C" {

void *tt_misses_new() { return new Misses; }

void tt_misses_free(void *misses) { delete static_cast<Misses *>(misses); }

// Gives the address of the signature's count.
uint64_t *tt_misses_add(void *opaque, const char *signature, size_t size) {
  Misses &misses = *static_cast<Misses *>(opaque);
  const std::lock_guard<std::mutex> held(misses.lock);
  return &misses.calls[std::string(signature, size)];
}

// The kernel that an operator has now, for tt_bypass_register.
void *tt_present_kernel(const char *name, const char *key) {
  return new c10::SafeKernelFunction(present_kernel(name, key));
}

// Goes in front of the operator's present kernel. Takes `original`.
void *tt_bypass_register(const char *name, const char *key, void *misses, void *original, size_t first_option,
                         size_t first_keyword) {
  const std::unique_ptr<c10::SafeKernelFunction> taken(static_cast<c10::SafeKernelFunction *>(original));
  auto bypass = std::make_unique<Bypass>(*static_cast<Misses *>(misses), *taken, present_kernel(name, key),
                                         first_option, first_keyword);
  auto *library = new torch::Library(torch::Library::IMPL, "aten", c10::parseDispatchKey(key), __FILE__, __LINE__);
  library->impl(name, torch::CppFunction::makeFromBoxedFunctor(std::move(bypass)));
  return library;
}

void tt_bypass_remove(void *library) { delete static_cast<torch::Library *>(library); }
}
