#include <ATen/ops/arange.h>
#include <sched.h>

#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "bench/ranks/rendezvous.hpp"
#include "engine/failures.hpp"
#include "engine/gpu/nccl.hpp"
#include "engine/parallel/c10d.hpp"
#include "engine/parallel/c10d_store.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using Works = std::vector<c10::intrusive_ptr<c10d::Work>>;

/// NCCL's own all-gather and reduce-scatter work in place. Gloo's copy the whole tensor first, so unless
/// `is_native` they are made of broadcasts and of an all-reduce.
class C10dCollectives final : public Collectives {
 public:
  C10dCollectives(c10d::Backend& backend, const Ranks& ranks, bool is_native)
      : Collectives(backend.getRank(), backend.getSize()),
        backend_(backend),
        ranks_(ranks),
        is_native_(is_native) {}

  Pending all_reduce(const at::Tensor& values) override {
    std::vector<at::Tensor> tensors{values};
    return pending({backend_.allreduce(tensors)});
  }

  Pending reduce_scatter(const at::Tensor& whole) override {
    if (!is_native_) return all_reduce(whole);
    at::Tensor input = whole;
    at::Tensor output = share(whole, rank());
    return pending({backend_._reduce_scatter_base(output, input)});
  }

  Pending all_gather(const at::Tensor& whole) override {
    if (is_native_) {
      at::Tensor input = share(whole, rank());
      at::Tensor output = whole;
      return pending({backend_._allgather_base(output, input)});
    }
    Works works;
    for (int64_t from = 0; from < size(); ++from) works.push_back(start_broadcast(share(whole, from), from));
    return pending(std::move(works));
  }

  Pending broadcast(const at::Tensor& values, int64_t from_rank) override {
    return pending({start_broadcast(values, from_rank)});
  }

 private:
  c10::intrusive_ptr<c10d::Work> start_broadcast(const at::Tensor& values, int64_t from_rank) {
    std::vector<at::Tensor> tensors{values};
    return backend_.broadcast(tensors, {.rootRank = from_rank});
  }

  Pending pending(Works works) const {
    ranks_.count_meeting();
    return [&ranks = ranks_, started = std::move(works)] {
      const auto guard = ranks.waiting();
      try {
        translating_failures([&] {
          for (const auto& work : started) work->wait();
        });
      } catch (const std::exception& error) {
        ranks.lose_contact(error);
      }
    };
  }

  c10d::Backend& backend_;
  const Ranks& ranks_;
  bool is_native_;
};

/// Threads that start in its scope preempt no other. Gloo's event loop spins on a lock that its workers take,
/// so on a rank's one core it would otherwise spin for a whole time slice at each message.
class PoliteThreads {
 public:
  PoliteThreads() { change_policy(SCHED_OTHER, SCHED_BATCH); }
  ~PoliteThreads() { change_policy(SCHED_BATCH, SCHED_OTHER); }

 private:
  static void change_policy(int from, int to) {
    const sched_param no_priority{};
    if (sched_getscheduler(0) == from) sched_setscheduler(0, to, &no_priority);
  }
};

c10::intrusive_ptr<c10d::Backend> gloo_backend(const GroupRequest& group, const std::string& address) {
  using Gloo = c10d::ProcessGroupGloo;
  const PoliteThreads polite;
  // By default Gloo listens where the host's name points, which on many nodes is the loopback.
  const bool is_chosen = environment_variable("GLOO_SOCKET_IFNAME").has_value();
  const auto options =
      is_chosen ? Gloo::Options::create_default(group.timeout) : Gloo::Options::create(group.timeout);
  if (!is_chosen) options->devices.push_back(Gloo::createDeviceForHostname(address));
  options->group_name = group.name;
  return c10::make_intrusive<Gloo>(group.store, group.rank, static_cast<int>(group.members.size()), options);
}

}  // namespace

Mesh connect_mesh(Ranks& ranks, const Topology& topology, at::Device device) {
  Mesh mesh;
  if (ranks.count() == 1) return mesh;
  report_uncaught_failures(ranks);
  // The variable lets a CPU run the calls that GPUs make.
  const bool is_native = !device.is_cpu() || environment_variable("ACCELBENCH_NATIVE_COLLECTIVES");
  auto& store = dynamic_cast<C10dStore&>(ranks.store());
  const std::string address = device.is_cpu() ? own_address(ranks) : "";
  const auto connect = [&](const char* name, const Topology& of, Axis axis) -> std::shared_ptr<Collectives> {
    const std::vector<int64_t> members = of.group(axis, ranks.rank());
    GroupRequest group{.rank = static_cast<int>(of.index(axis, ranks.rank())),
                       .members = {members.begin(), members.end()},
                       .timeout = std::chrono::ceil<std::chrono::milliseconds>(
                           std::chrono::duration<double>(ranks.timeout_s()))};
    group.name = fmt::format("{}-{}", name, group.members.front());
    group.store = store.for_next_group(group.name);
    const auto guard = ranks.waiting();
    ranks.count_meeting();
    const auto backend = device.is_cpu() ? gloo_backend(group, address) : nccl_backend(group, device);
    store.keep(backend);
    return std::make_shared<C10dCollectives>(*backend, ranks, is_native);
  };
  mesh.world = connect("world", {topology.ranks}, Axis::dp_replicate);
  if (topology.shard_size == 1) {
    mesh.replicas = mesh.world;
  } else if (topology.replicas() == 1) {
    mesh.shards = mesh.world;
  } else {
    mesh.shards = connect("shards", topology, Axis::dp_shard);
    mesh.replicas = connect("replicas", topology, Axis::dp_replicate);
  }
  return mesh;
}

void run_collectives_alone(at::Device device) {
  const GroupRequest group{"alone", c10::make_intrusive<c10d::HashStore>(), 0, {0}, std::chrono::minutes(1)};
  const auto backend = device.is_cpu() ? gloo_backend(group, "127.0.0.1") : nccl_backend(group, device);
  const Ranks alone;
  C10dCollectives collectives(*backend, alone, /*is_native=*/true);
  const at::Tensor expected = at::arange(1024, at::device(device).dtype(at::kFloat));
  const at::Tensor values = expected.clone();
  collectives.all_reduce(values)();
  collectives.reduce_scatter(values)();
  collectives.all_gather(values)();
  collectives.broadcast(values, 0)();
  const bool is_unchanged = values.eq(expected).all().item<bool>();
  backend->shutdown();
  if (!is_unchanged)
    throw RunFailed("in a group of one rank they changed a tensor that should stay as it is");
}

}  // namespace accelbench
