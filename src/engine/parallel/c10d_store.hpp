// A SharedStore on c10d's TCPStore.
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "bench/ranks/shared_store.hpp"

namespace accelbench {

class C10dStore final : public SharedStore {
 public:
  explicit C10dStore(c10::intrusive_ptr<c10d::Store> store) : store_(std::move(store)) {}

  void set(const std::string& key, const std::string& value) override { store_->set(key, value); }
  std::string set_if_absent(const std::string& key, const std::string& value) override {
    return store_->compareSet(key, std::string(), value);
  }
  bool has_all(const std::vector<std::string>& keys) override { return store_->check(keys); }
  std::vector<std::string> get_all(const std::vector<std::string>& keys) override;
  void erase(const std::string& key) override { store_->deleteKey(key); }
  std::pair<std::string, int> address() const override;
  std::unique_ptr<SharedStore> another_connection() override {
    return std::make_unique<C10dStore>(store_->clone());
  }
  void close_collectives() override;

  /// Keys of its own for a group. `name` tells apart the groups that ranks are making at the same time.
  c10::intrusive_ptr<c10d::Store> for_next_group(const std::string& name);
  /// Destroying a back end waits for its operations, which never end if a rank has gone. So it is kept here.
  void keep(c10::intrusive_ptr<c10d::Backend> backend) { backends_.push_back(std::move(backend)); }

 private:
  c10::intrusive_ptr<c10d::Store> store_;
  std::vector<c10::intrusive_ptr<c10d::Backend>> backends_;
};

}  // namespace accelbench
