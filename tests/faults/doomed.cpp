// doomed_run FIRST ORDER [LIBRARY]... takes the steps from FIRST on, and writes each one's number to stdout as a byte,
// which stands for the solver saving its state. ORDER says who saves first: the `solver` or the `averager`. It first
// loads those libraries into its global symbols.
#include "tests/faults/doomed.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

int main(int argc, char** argv) try {
  using namespace fieldfold::test;
  for (int n = 3; n < argc; ++n) {
    if (dlopen(argv[n], RTLD_LAZY | RTLD_GLOBAL) == nullptr) throw std::runtime_error(dlerror());
  }
  const auto report = [](int step) {
    const auto byte = static_cast<char>(step);
    if (write(STDOUT_FILENO, &byte, 1) != 1) throw std::runtime_error("nobody listens");
  };
  const int first = std::stoi(argv[1]);
  const bool solver_saves_first = std::string(argv[2]) == "solver";
  Solver solver(doomed::problem, doomed::yaml, host());
  report(first - 1);
  for (int step = first; step <= doomed::problem.steps(); ++step) {
    solver.advance(step, step);
    if (solver_saves_first) report(step);
    if (step % doomed::relied_on == 0) solver.checkpoint();
    if (!solver_saves_first) report(step);
  }
  solver.close();
  if (solver.warnings().find("damaged") != std::string::npos) throw std::runtime_error(solver.warnings());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
