// The directory of checkpoints: listing them, reading one, and committing a new one.
#pragma once

#include <optional>
#include <span>

#include "output/rewind.hpp"
#include "plugin/base/context.hpp"
#include "plugin/checkpoint/manifest.hpp"

namespace fieldfold::plugin {

struct Checkpoint {
  output::Path path;
  Manifest manifest;
};

/// `survey`, `read` and `write` are collective.
class Checkpoints {
 public:
  explicit Checkpoints(Context& context) : context_(context) {}

  /// Lists the checkpoints, and changes no file.
  void survey();
  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  /// Reads one of the kept checkpoints, and verifies its planes. If it is damaged, the catalogue says so from now on.
  std::optional<Checkpoint> read(std::size_t index);

  /// Names the checkpoints that must leave if a run goes on from that one, or from none.
  void list_departures(const std::optional<Checkpoint>& resumed, output::Rewind& request) const;
  /// Makes that checkpoint the past of all later ones, once the departures have left.
  void branch_from(std::optional<Checkpoint> resumed);

  /// Writes a checkpoint of the averages, which also gets what only the one before has, and removes those that are no
  /// longer kept. If there is one of this step, it only learns who has asked for it. Returns why it failed, or nothing.
  std::string write(Manifest manifest, std::span<const Average> averages, bool is_automatic,
                    std::span<const output::Path> kept_for);

 private:
  [[nodiscard]] output::Path home() const { return context_.outbox->directory() / output::checkpoint_folder; }
  [[nodiscard]] output::Path new_staging_path() const;
  std::string write_new(Manifest manifest, std::span<const Average> averages);
  void commit(Checkpoint& checkpoint);
  void amend(const Heading& heading);
  void prune();

  Context& context_;
  // Once the run has begun, these members are complete only on the root.
  Catalogue catalogue_;
  std::optional<Checkpoint> last_;
  std::string resumed_;
  std::int64_t last_number_ = 0;
};

}  // namespace fieldfold::plugin
