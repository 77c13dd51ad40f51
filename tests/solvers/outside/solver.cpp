#include <filesystem>

#include <fieldfold/fieldfold.hpp>
#include <fieldfold/tally.hpp>

int main() {
  fieldfold::Options options;
  options.config_text = "averages: {a: {fields: [u]}}";
  fieldfold::Averager averager(options);
  const double u[2][2] = {{1, 2}, {3, 4}};
  averager.step(1, 1, fieldfold::field("u", &u[0][0], {2, 2}));
  averager.close();
  return averager.result({"a", "u", "mean"})[2] == 3 && std::filesystem::exists("fieldfold-out/a.pvd") ? 0 : 1;
}
