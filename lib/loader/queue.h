#pragma once

#include <boost/circular_buffer.hpp>

namespace feedbench {

/// A queue that keeps its memory. A std::deque calls malloc and free as it moves along, and under a
/// lock their tidying up can take longer than all else.
template <class Item>
class Queue : public boost::circular_buffer<Item> {
 public:
  Item& push(Item item) {
    if (this->full()) this->set_capacity(2 * this->capacity() + 4);
    this->push_back(std::move(item));
    return this->back();
  }

  Item pop() {
    Item item = std::move(this->front());
    this->pop_front();
    return item;
  }
};

}  // namespace feedbench
