// Fields of a protobuf message by their number, since the ONNX library may be older than they are.
#pragma once

#include <google/protobuf/message_lite.h>
#include <google/protobuf/unknown_field_set.h>

#include <string>
#include <vector>

namespace ingot::onnx_import {

// The bytes of each string or message in that field.
inline std::vector<std::string> field_of(const google::protobuf::MessageLite& message, int number) {
  using google::protobuf::UnknownField;
  google::protobuf::UnknownFieldSet fields;
  std::vector<std::string> values;
  if (!fields.ParseFromString(message.SerializeAsString())) return values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

}  // namespace ingot::onnx_import
