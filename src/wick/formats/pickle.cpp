#include "wick/formats/pickle.h"

#include <bit>
#include <unordered_map>

#include "wick/base/limits.h"
#include "wick/formats/bytes.h"

namespace wick::formats {
namespace {

using Kind = Pickled::Kind;

enum class Opcode : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
};

class Machine {
 public:
  Machine(std::string_view code, std::deque<Pickled>& objects) : code_(code), objects_(objects) {}

  const Pickled& run() {
    for (int64_t count = 0; count < limits::pickle_opcodes; ++count) {
      const auto opcode = code_.read<Opcode>();
      if (opcode == Opcode::Stop) return top();
      step(opcode);
    }
    fail("the pickle has more than {} opcodes", limits::pickle_opcodes);
  }

 private:
  using Objects = std::vector<const Pickled*>;

  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::Proto: code_.take(1); break;
      case Opcode::Mark: marks_.push_back(stack_.size()); break;

      case Opcode::None: push(Kind::None); break;
      case Opcode::NewTrue: push(Kind::Bool).integer = 1; break;
      case Opcode::NewFalse: push(Kind::Bool); break;
      case Opcode::BinInt: push(Kind::Integer).integer = code_.read<int32_t>(); break;
      case Opcode::BinInt1: push(Kind::Integer).integer = code_.read<uint8_t>(); break;
      case Opcode::BinInt2: push(Kind::Integer).integer = code_.read<uint16_t>(); break;
      case Opcode::Long1: push(Kind::Integer).integer = read_long(); break;
      case Opcode::BinFloat: push(Kind::Float).real = read_big_endian_double(); break;
      case Opcode::BinUnicode: push(Kind::String).text = code_.take(code_.read<uint32_t>()); break;

      case Opcode::EmptyTuple: push(Kind::Tuple); break;
      case Opcode::Tuple1: push_tuple(pop(1)); break;
      case Opcode::Tuple2: push_tuple(pop(2)); break;
      case Opcode::Tuple3: push_tuple(pop(3)); break;
      case Opcode::Tuple: push_tuple(pop_to_mark()); break;
      case Opcode::EmptyList: push(Kind::List); break;
      case Opcode::Append: append(pop(1)); break;
      case Opcode::Appends: append(pop_to_mark()); break;
      case Opcode::EmptyDict: push(Kind::Dict); break;
      case Opcode::SetItem: set_items(pop(2)); break;
      case Opcode::SetItems: set_items(pop_to_mark()); break;

      case Opcode::BinPut: memo_[code_.read<uint8_t>()] = &top(); break;
      case Opcode::LongBinPut: memo_[code_.read<uint32_t>()] = &top(); break;
      case Opcode::BinGet: recall(code_.read<uint8_t>()); break;
      case Opcode::LongBinGet: recall(code_.read<uint32_t>()); break;

      case Opcode::Global: push_global(); break;
      case Opcode::Reduce:
      case Opcode::NewObj: push_instance(pop(2)); break;
      case Opcode::Build: set_state(pop(1)); break;
      case Opcode::BinPersId: push_external(pop(1)); break;

      default:
        fail<UnsupportedError>("the pickle opcode {:#04x} at offset {} is not supported",
                               static_cast<int>(opcode), code_.position() - 1);
    }
  }

  int64_t read_long() {
    const std::string_view bytes = code_.take(code_.read<uint8_t>());
    check<UnsupportedError>(bytes.size() <= sizeof(int64_t), "a pickled integer exceeds 64 bits");
    int64_t value = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
    return value;
  }

  double read_big_endian_double() {
    return std::bit_cast<double>(__builtin_bswap64(code_.read<uint64_t>()));
  }

  Pickled& push(Kind kind) {
    stack_.push_back(&objects_.emplace_back(Pickled{.kind = kind}));
    return top();
  }

  void push_tuple(Objects items) { push(Kind::Tuple).items = std::move(items); }
  void push_external(const Objects& id) { push(Kind::External).arguments = id[0]; }

  void push_global() {
    Pickled& global = push(Kind::Global);
    global.module = code_.line();
    global.text = code_.line();
  }

  void push_instance(const Objects& call) {
    Pickled& instance = push(Kind::Instance);
    instance.callee = call[0];
    instance.arguments = call[1];
  }

  void append(const Objects& items) {
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void set_items(const Objects& keys_and_values) {
    check_sound(keys_and_values.size() % 2 == 0);
    for (size_t i = 0; i < keys_and_values.size(); i += 2) {
      top().entries.emplace_back(keys_and_values[i], keys_and_values[i + 1]);
    }
  }

  void set_state(const Objects& state) { top().state = state[0]; }

  void recall(uint32_t key) {
    check_sound(memo_.contains(key));
    stack_.push_back(memo_[key]);
  }

  Pickled& top() {
    check_sound(!stack_.empty());
    return *stack_.back();
  }

  Objects pop(size_t count) {
    check_sound(count <= stack_.size());
    Objects popped(stack_.end() - static_cast<int64_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  Objects pop_to_mark() {
    check_sound(!marks_.empty() && marks_.back() <= stack_.size());
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  void check_sound(bool sound) const {
    if (!sound) fail("the pickle is damaged near offset {}", code_.position());
  }

  ByteReader code_;
  std::deque<Pickled>& objects_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint32_t, Pickled*> memo_;
};

}  // namespace

Pickle::Pickle(Buffer data)
    : data_(std::move(data)), root_(&Machine(as_text(data_), objects_).run()) {}

}  // namespace wick::formats
