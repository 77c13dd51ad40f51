#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "device.cuh"
#include "gpu_peers.hpp"
#include "quiet_averager.hpp"

namespace bench {
namespace {

constexpr Timing few_steps{16, 5, 4};

constexpr std::int64_t cube(std::int64_t side) { return side * side * side; }

std::string depth_yaml(int depth) { return "memory: {depth: " + std::to_string(depth) + "}\n"; }

template <class T>
fieldfold::Array device_field(const char* name, const T* data, std::int64_t side) {
  return fieldfold::field(name, data, {side, side, side}).memory(FIELDFOLD_CUDA);
}

/// Measures the device memory that has been taken since the gauge's construction.
class MemoryGauge {
 public:
  double bytes_a_cell(std::int64_t cells) const { return (before_ - free_bytes()) / static_cast<double>(cells); }

 private:
  static double free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return static_cast<double>(free);
  }

  double before_ = free_bytes();
};

template <class T>
void add_ours(Table& table, const std::string& who, const std::string& yaml, const Inputs<T>& inputs, std::int64_t side,
              const Timing& timing = {}) {
  const MemoryGauge gauge{};
  fieldfold::Averager averager = quiet_averager(yaml);
  const double seconds =
      time_on_gpu([&](std::int64_t n) { averager.step(n + 1, 1, device_field("x", inputs[n], side)); }, timing);
  // A small grid's memory is lost in the size of the device's pages.
  table.add(who, seconds, side >= 256 ? std::optional(gauge.bytes_a_cell(cube(side))) : std::nullopt);
}

/// Computing the field is the solver's own work, so the lent buffers are filled only while warming up.
template <class T>
void add_lent(Table& table, const std::string& who, const std::string& yaml, const Inputs<T>& inputs,
              std::int64_t side) {
  const Timing timing{};
  const MemoryGauge gauge{};
  fieldfold::Averager averager = quiet_averager(yaml);
  const auto step = [&](std::int64_t n) {
    const fieldfold::Array lent = averager.lend(device_field("x", inputs[n], side));
    if (n < timing.warm_up) {
      check(cudaMemcpyAsync(lent.data<T>(), inputs[n], cube(side) * sizeof(T), cudaMemcpyDeviceToDevice));
    }
    averager.step(n + 1, 1, lent);
  };
  const double seconds = time_on_gpu(step, timing);
  table.add(who, seconds, gauge.bytes_a_cell(cube(side)));
}

template <class T, class Peer>
void add_peer(Table& table, const std::string& who, Peer peer, const Inputs<T>& inputs, std::int64_t cells,
              const Timing& timing) {
  const auto moments = device_array<double>(2 * cells);
  const auto extrema = device_array<T>(2 * cells);
  const auto summaries = device_array<Summary<T>>(fused_summaries);
  for (T* plane : {extrema.get(), extrema.get() + cells}) {
    check(cudaMemcpy(plane, inputs[0], cells * sizeof(T), cudaMemcpyDeviceToDevice));
  }
  const auto step = [&](std::int64_t n) {
    peer(StandardStep<T>{inputs[n], moments.get(), moments.get() + cells, extrema.get(), extrema.get() + cells, cells,
                         1.0 / (n + 1)},
         summaries.get());
  };
  table.add(who, time_on_gpu(step, timing));
}

template <class T>
void add_peers(Table& table, const Inputs<T>& inputs, std::int64_t cells, const Timing& timing) {
  add_peer(table, "hand-fused CUDA", step_with_cuda<T>, inputs, cells, timing);
#ifdef BENCH_KOKKOS
  add_peer(table, "fused Kokkos", step_with_kokkos<T>, inputs, cells, timing);
#endif
  add_peer(
      table, "Thrust", [](const StandardStep<T>& step, Summary<T>*) { step_with_thrust(step); }, inputs, cells, timing);
}

template <class T>
void standard_case(Table& table) {
  constexpr std::int64_t side = 512;
  if (!table.begin("Standard, 512^3 " + type_name<T>())) return;
  const Inputs<T> inputs(cube(side));
  table.add_copy(inputs.time_copy(cube(side)));
  // The first averager of a process also loads the kernels, whose memory is not the cells'.
  quiet_averager(standard_yaml()).step(1, 1, device_field("x", inputs[0], 1));
  add_ours(table, "fieldfold", standard_yaml(), inputs, side);
  for (const int depth : {1, 2, 4, 16}) {
    add_ours(table, "fieldfold, depth " + std::to_string(depth), standard_yaml() + depth_yaml(depth), inputs, side,
             {32, 3, 32});
  }
  add_lent(table, "fieldfold, lent", standard_yaml(), inputs, side);
  add_lent(table, "fieldfold, lent, depth 8", standard_yaml() + depth_yaml(8), inputs, side);
  add_peers(table, inputs, cube(side), few_steps);
}

void mean_case(Table& table) {
  constexpr std::int64_t side = 512;
  if (!table.begin("Mean alone, 512^3 float32")) return;
  const Inputs<float> inputs(cube(side));
  table.add_copy(inputs.time_copy(cube(side)));
  const std::string yaml = "averages: {all: {fields: [x]}}\n";
  add_ours(table, "fieldfold", yaml, inputs, side);
  add_ours(table, "fieldfold, depth 16", yaml + depth_yaml(16), inputs, side);
  add_lent(table, "fieldfold, lent", yaml, inputs, side);
  const auto average = device_array<float>(cube(side));
  table.add("float32 one-liner",
            time_on_gpu([&](std::int64_t n) { step_one_liner(inputs[n], average.get(), cube(side), n); }));
}

void boxes_case(Table& table) {
  constexpr std::int64_t across = 8;
  constexpr std::int64_t side = across * box_side;
  if (!table.begin("512 boxes of 64^3 float32, 2 ghosts")) return;
  const Inputs<float> inputs(cube(across) * cube(box_pitch));
  table.add_copy(inputs.time_copy(cube(side)));
  for (const bool fortran : {false, true}) {
    std::vector<fieldfold::Array> boxes[2];
    for (int turn = 0; turn < 2; ++turn) {
      for (std::int64_t b = 0; b < cube(across); ++b) {
        fieldfold::Array box = device_field("x", inputs[turn] + b * cube(box_pitch), box_pitch);
        box.at({b / (across * across) * box_side, b / across % across * box_side, b % across * box_side});
        boxes[turn].push_back(fortran ? box.fortran_order() : box);
      }
    }
    const MemoryGauge gauge{};
    fieldfold::Averager averager = quiet_averager(standard_yaml());
    averager.grid(fieldfold::Grid({side, side, side}));
    averager.declare(fieldfold::Declaration("x").ghosts({box_ghosts, box_ghosts, box_ghosts}));
    const double seconds = time_on_gpu([&](std::int64_t n) { averager.step(fieldfold::Step(n + 1, 1), boxes[n % 2]); });
    table.add(fortran ? "fieldfold, Fortran order" : "fieldfold, C order", seconds, gauge.bytes_a_cell(cube(side)));
  }
  add_peer(table, "hand-fused CUDA", step_boxes_with_cuda, inputs, cube(side), few_steps);
}

void flow_case(Table& table) {
  constexpr std::int64_t side = 256;
  constexpr int window = 256;
  constexpr Timing timing{window, 3, window};
  if (!table.begin("Velocity and pressure, 256^3 float64")) return;
  const Inputs<double> inputs(4 * cube(side));
  const auto pressure = [&](std::int64_t n) { return inputs[n] + 3 * cube(side); };
  table.add_copy(inputs.time_copy(4 * cube(side)));

  const std::string windowed = ", window: {length: {steps: " + std::to_string(window) + "}}}\n";
  const std::string of_velocity = "{fields: [U], statistics: [mean, covariance]";
  const std::string of_pressure = "{fields: [p], statistics: [mean, variance]";
  const MemoryGauge gauge{};
  fieldfold::Averager averager =
      quiet_averager("averages:\n  u: " + of_velocity + "}\n  p: " + of_pressure + "}\n  u_window: " + of_velocity +
                     windowed + "  p_window: " + of_pressure + windowed);
  averager.grid(fieldfold::Grid({side, side, side}));
  averager.declare(fieldfold::Declaration("U").components(3));
  const auto ours = [&](std::int64_t n) {
    averager.step(n + 1, 1, fieldfold::field("U", inputs[n], {side, side, side, 3}).memory(FIELDFOLD_CUDA),
                  device_field("p", pressure(n), side));
  };
  const double seconds = time_on_gpu(ours, timing);
  table.add("fieldfold", seconds, gauge.bytes_a_cell(cube(side)));

  const auto state = device_array<double>(2 * FlowStep::planes * cube(side));
  const auto peer = [&](std::int64_t n) {
    step_flow_with_cuda({inputs[n], pressure(n), state.get(), cube(side), {1.0 / (n + 1), 1.0 / (n % window + 1)}});
  };
  table.add("hand-fused CUDA", time_on_gpu(peer, few_steps));
}

__global__ void do_nothing() {}

void small_case(Table& table) {
  constexpr std::int64_t side = 64;
  constexpr Timing timing{2048, 7, 2048};
  if (!table.begin("Standard, 64^3 float32")) return;
  const Inputs<float> inputs(cube(side));
  table.add_copy(inputs.time_copy(cube(side), timing));
  add_ours(table, "fieldfold", standard_yaml(), inputs, side, timing);

  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  fieldfold::Averager averager = quiet_averager(standard_yaml());
  const auto step = [&](std::int64_t n) {
    averager.step(fieldfold::Step(n + 1, 1).stream(stream), device_field("x", inputs[n], side));
  };
  table.add("fieldfold, on a created stream", time_on_gpu(step, timing));
  check(cudaStreamDestroy(stream));
  table.add("one empty launch", time_on_gpu([](std::int64_t) { do_nothing<<<1, 1>>>(); }, timing));
  add_peers(table, inputs, cube(side), timing);
}

/// Batches grow with the run, so their cost is taken over a whole one.
void error_bar_case(Table& table) {
  constexpr std::int64_t side = 256;
  constexpr Timing timing{20000, 1, 1};
  if (!table.begin("Error bars, 256^3 float32, 20,000 steps")) return;
  const Inputs<float> inputs(cube(side));
  table.add_copy(inputs.time_copy(cube(side)));
  add_ours(table, "fieldfold, standard", standard_yaml(), inputs, side, timing);
  add_ours(table, "fieldfold, with stderr", standard_yaml(", stderr"), inputs, side, timing);
}

__global__ void keep_busy(std::int64_t nanoseconds) {
  const auto now = [] {
    std::int64_t time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const std::int64_t start = now(); now() - start < nanoseconds;) {
  }
}

void output_case(Table& table) {
  constexpr std::int64_t side = 256;
  if (!table.begin("Output, 256^3 float32, beside a solver step of 20 ms")) return;
  const Inputs<float> inputs(cube(side));
  const auto directory = std::filesystem::temp_directory_path() / ("fieldfold-benchmark-" + std::to_string(getpid()));
  const auto add = [&](const std::string& who, const std::string& output, const Timing& timing) {
    fieldfold::Averager averager = quiet_averager(standard_yaml(), output);
    const auto step = [&](std::int64_t n) {
      keep_busy<<<1, 1>>>(20'000'000);
      check(cudaStreamSynchronize(nullptr));
      averager.step(n + 1, 1, device_field("x", inputs[n], side));
    };
    table.add(who, time_on_gpu(step, timing));
  };
  add("fieldfold, no output", "false", {32, 1, 8});
  // The first two files pin the memory that all later ones use.
  add("fieldfold, a file every 100 steps", "{directory: " + directory.string() + ", every: {steps: 100}}",
      {500, 1, 200});
  std::filesystem::remove_all(directory);
}

}  // namespace

void run_grid_cases(Table& table) {
  if (!has_gpu()) return;
  standard_case<float>(table);
  standard_case<double>(table);
  mean_case(table);
  boxes_case(table);
  flow_case(table);
  small_case(table);
  error_bar_case(table);
  output_case(table);
}

}  // namespace bench
