#include "feedbench/core/text.h"
#include "feedbench/result/json.h"
#include "result/json_keys.h"

namespace feedbench {
namespace {

using json::Json;

// A mistyped key would otherwise give its default without a word.
void refuse_unknown_keys(const Json& given, const Json& known, const std::string& path) {
  if (!given.is_structured()) return;
  for (const auto& [key, value] : given.items()) {
    if (given.is_array()) {
      refuse_unknown_keys(value, known.at(std::stoul(key)), path);
    } else if (known.contains(key)) {
      refuse_unknown_keys(value, known[key], path + key + ".");
    } else {
      std::vector<std::string> keys;
      for (const auto& other : known.items()) keys.push_back(other.key());
      throw_unknown_name("key", path + key.substr(0, 64), keys);
    }
  }
}

template <class Value>
Json without_defaults(const Value& value) {
  Json object = json::write(value);
  const Json defaults = json::write(Value());
  for (const auto& [key, usual] : defaults.items()) {
    if (object[key] == usual) object.erase(key);
  }
  return object;
}

Workload read_workload(const Json& file, const std::string& name) {
  if (file.contains("schema_version")) {
    const Result result = json::read_result(file, name);
    return result.workload ? *result.workload : implied_workload(result);
  }
  Workload workload;
  json::read(file, workload);
  refuse_unknown_keys(file, json::write(workload), "");
  return workload;
}

}  // namespace

std::string to_json_text(const Workload& workload) {
  Json file = without_defaults(workload);
  if (file.contains("settings")) file["settings"] = without_defaults(workload.settings);
  if (workload.data) {
    file["data"] = without_defaults(*workload.data);
    for (std::size_t i = 0; i < workload.data->sizes.size(); ++i)
      file["data"]["sizes"][i] = without_defaults(workload.data->sizes[i]);
  }
  return json::lay_out(file, 12) + "\n";
}

Workload workload_from_json(std::string_view text, const std::string& name) {
  const auto refuse = [&](std::string_view reason) {
    return UsageError(fmt::format("{}: not a workload that can be run: {}", name, reason));
  };
  try {
    Workload workload = read_workload(json::parse(to_utf8(text)), "it");
    check_workload(workload);
    return workload;
  } catch (const Json::exception& error) {
    throw refuse(json::reason_of(error));
  } catch (const std::runtime_error& error) {
    throw refuse(error.what());
  }
}

std::map<std::string, std::string> texts_by_key(const WorkloadSettings& settings) {
  std::map<std::string, std::string> texts;
  const Json object = json::write(settings);
  for (const auto& [key, value] : object.items())
    texts[key] = value.is_string() ? value.get<std::string>() : json::lay_out(value);
  return texts;
}

}  // namespace feedbench
