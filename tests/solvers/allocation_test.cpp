// The wrapper allocates nothing in a step. The library is a stand-in, so that only the wrapper is counted.
#include <cstdlib>
#include <new>

#include <fieldfold/fieldfold.hpp>

static int allocations = 0;

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::noinline]] void operator delete(void* data, std::size_t) noexcept { std::free(data); }

int main() {
  fieldfold::Options options;
  options.library = NEWER_LIBRARY;
  fieldfold::Averager averager(options);
  const double u[4] = {};
  const std::vector boxes{fieldfold::field("u", u, {2}).at({0}), fieldfold::field("u", u + 2, {2}).at({2})};
  averager.step(fieldfold::Step(1, 1), boxes);

  const int before = allocations;
  averager.step(fieldfold::Step(2, 1), boxes);
  averager.step(3, 1, fieldfold::field("a name too long for a short string", u, {2, 2}).fortran_order(),
                fieldfold::field("v", u, {2}).byte_strides({16}));
  return before > 0 && allocations == before ? 0 : 1;
}
