#include "engine/model/state_files.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>

#include "accelbench/error.hpp"
#include "util/digest.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr int64_t kElementsAtOnce = int64_t{1} << 22;

constexpr std::array<std::pair<const char*, Tensor ParameterGroup::*>, 3> kSavedBuffers{
    {{"weight", &ParameterGroup::master},
     {"exp_avg", &ParameterGroup::first_moment},
     {"exp_avg_sq", &ParameterGroup::second_moment}}};

std::string_view bytes_on_host(const Tensor& on_host) {
  return {static_cast<const char*>(on_host.data_ptr()), on_host.nbytes()};
}

std::string header_for(const std::vector<TensorSpec>& tensors, const std::vector<ParameterGroup>& groups) {
  // The last group is always trained.
  return safetensors_header(tensors, groups.back().master.scalar_type() == at::kFloat ? "F32" : "BF16");
}

struct WantedPiece {
  int64_t first;
  Tensor values;
  int64_t loaded = 0;
};

/// `name` is KIND/FIRST/TENSOR, and `wanted` is keyed by KIND/TENSOR.
void load_overlap(const std::string& name, const StoredTensor& stored,
                  std::map<std::string, WantedPiece>& wanted) {
  const size_t kind_end = name.find('/');
  const size_t first_end = name.find('/', kind_end + 1);
  if (first_end == std::string::npos || !stored.is_float() || stored.shape.size() != 1) return;
  const std::optional<int64_t> first = parse_integer(name.substr(kind_end + 1, first_end - kind_end - 1));
  const auto found = wanted.find(name.substr(0, kind_end) + name.substr(first_end));
  if (!first || found == wanted.end()) return;
  WantedPiece& piece = found->second;
  const int64_t start = std::max(*first, piece.first);
  const int64_t count = std::min(*first + stored.shape[0], piece.first + piece.values.numel()) - start;
  if (count <= 0) return;
  stored.read_parts(start - *first, count, [&](int64_t at, std::span<float> values) {
    copy_values(piece.values, *first + at - piece.first, values);
  });
  piece.loaded += count;
}

}  // namespace

void save_whole_weights(const std::vector<ParameterGroup>& groups, const Mesh& mesh,
                        const std::filesystem::path& path) {
  std::vector<TensorSpec> tensors;
  for (const ParameterGroup& group : groups) {
    if (!group.layout.is_frozen)
      tensors.insert(tensors.end(), group.layout.tensors.begin(), group.layout.tensors.end());
  }
  std::optional<AtomicFile> file;
  if (mesh.world->rank() == 0) file.emplace(path).write(header_for(tensors, groups));
  for (const ParameterGroup& group : groups) {
    const int64_t length = group.master.numel();
    for (int64_t owner = 0; !group.layout.is_frozen && owner < mesh.shards->size(); ++owner) {
      for (const Piece& piece : pieces_of(group.layout.tensors, owner * length, length, owner * length)) {
        for (const Tensor& part : piece.in(group.master).split(kElementsAtOnce)) {
          // It goes to every rank, so that none waits longer than one part takes to write.
          const Tensor owners = part.clone();
          mesh.world->broadcast(owners, owner)();
          const Tensor on_host = owners.cpu();
          if (file) file->write(bytes_on_host(on_host));
        }
      }
    }
  }
  if (file) file->commit();
}

std::string save_shard(const std::vector<ParameterGroup>& groups, const Collectives& replicas,
                       const std::filesystem::path& path) {
  std::vector<TensorSpec> tensors;
  std::vector<Tensor> values;
  for (const ParameterGroup& group : groups) {
    if (group.layout.is_frozen) continue;
    const auto bound = [&](int64_t replica) {
      return group.first + group.master.numel() * replica / replicas.size();
    };
    const int64_t first = bound(replicas.rank());
    for (const Piece& piece :
         pieces_of(group.layout.tensors, first, bound(replicas.rank() + 1) - first, group.first)) {
      for (const auto& [kind, buffer] : kSavedBuffers) {
        tensors.push_back(
            {.name = fmt::format("{}/{}/{}", kind, piece.first, piece.tensor->name), .shape = {piece.count}});
        values.push_back(piece.in(group.*buffer));
      }
    }
  }
  AtomicFile file(path);
  Digest checksum;
  const auto write = [&](std::string_view bytes) {
    checksum.add(bytes);
    file.write(bytes);
  };
  write(header_for(tensors, groups));
  for (const Tensor& flat : values) {
    for (const Tensor& part : flat.split(kElementsAtOnce)) write(bytes_on_host(part.cpu()));
  }
  file.commit();
  return checksum.hex();
}

void load_shards(const std::vector<ParameterGroup>& groups, const std::vector<std::filesystem::path>& files) {
  std::map<std::string, WantedPiece> wanted;
  for (const ParameterGroup& group : groups) {
    if (group.layout.is_frozen) continue;
    for (const Piece& piece : group.pieces()) {
      for (const auto& [kind, buffer] : kSavedBuffers)
        wanted[fmt::format("{}/{}", kind, piece.tensor->name)] = {piece.first, piece.in(group.*buffer)};
    }
  }
  for (const std::filesystem::path& file : files) {
    for (const auto& [name, stored] : open_safetensors(file)) load_overlap(name, stored, wanted);
  }
  for (const auto& [name, piece] : wanted) {
    if (piece.loaded != piece.values.numel()) throw RunFailed("the checkpoint does not hold all of " + name);
  }
}

std::string digest_of_state(const std::vector<ParameterGroup>& groups) {
  std::vector<Tensor> sums;
  for (const ParameterGroup& group : groups) {
    for (const Tensor& buffer : group.buffers()) {
      if (buffer.is_same(group.grad)) continue;
      for (const Tensor& part :
           buffer.view(buffer.element_size() == 4 ? at::kInt : at::kShort).split(kElementsAtOnce))
        sums.push_back(part.sum(at::kLong));
    }
  }
  return Digest().add(bytes_on_host(at::stack(sums).cpu())).hex();
}

}  // namespace accelbench
