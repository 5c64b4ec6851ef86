#include "gates/application/answer_text.hpp"
#include "measure/llm/chat.hpp"
#include "measure/llm/endpoint.hpp"

#include <gtest/gtest.h>

namespace gpuvet::probe {
namespace {

std::string said_again(std::string_view unit, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) {
    text += unit;
  }
  return text;
}

TEST(ChatStream, GivesTheSameReplyWhereverTheNetworkCutsIt) {
  const std::string_view wire =
      ": ping\r\n\r\n"
      "data:{\"choices\":[{\"delta\":{\"content\":null}}]}\r\n\r\n"
      "data: {\"choices\":\r\ndata: [{\"delta\":{\"content\":\"caf\u00e9\"}}]}\r\n\r\n"
      "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"length\"}]}\n\n"
      "data: {\"choices\":[],\"usage\":{\"completion_tokens\":2}}\n\n"
      "data: [DONE]";
  const auto text_ends = wire.find(R"(data: {"choices":[{"delta":{},)");
  for (std::size_t cut = 0; cut <= wire.size(); ++cut) {
    ChatStream stream(2);
    ASSERT_TRUE(stream.feed(wire.substr(0, cut), 1) && stream.feed(wire.substr(cut), 2));
    const Reply reply = std::move(stream).finish(std::nullopt, 3);
    EXPECT_TRUE(!reply.fault && reply.truncated && reply.tokens == 2) << cut;
    EXPECT_EQ(reply.text, "caf\u00e9");
    EXPECT_EQ(reply.first_token_ms, cut >= text_ends ? 1 : 2);
  }
  for (std::size_t cut = 0; cut <= text_ends; ++cut) {
    ChatStream stream(2);
    stream.feed(wire.substr(0, cut), 1);
    EXPECT_TRUE(std::move(stream).finish(std::nullopt, 3).fault) << cut;
  }
}

TEST(ChatStream, SurvivesEventsOfAnyShape) {
  for (const std::string event : {R"({"choices":7})", R"({"choices":[null]})", R"({"usage":[]})",
                                  R"({"choices":[{"delta":{"content":{}},"finish_reason":1}]})",
                                  R"({"usage":{"completion_tokens":-1}})"}) {
    ChatStream stream(8);
    stream.feed("data: " + event + "\n\ndata: [DONE]\n\n", 1);
    const Reply reply = std::move(stream).finish(std::nullopt, 2);
    EXPECT_TRUE(reply.text.empty() && reply.tokens == 0) << event;
  }
}

TEST(ApiUrl, FindsTheBase) {
  for (const char* url :
       {"http://h:80", "HTTP://h:80/", "http://h:80/v1/", "http://h:80/v1/chat/completions"}) {
    EXPECT_EQ(parse_api_url(url).value_or(""), "http://h:80/v1") << url;
  }
  EXPECT_EQ(parse_api_url("https://[::1]:8/llm").value_or(""), "https://[::1]:8/llm/v1");
  EXPECT_EQ(parse_api_url("http://models").value_or(""), "http://models/v1");
  for (const char* url : {"", "http", "h:80", "ftp://h", "http://", "http://:80", "http://h:99999",
                          "http://h:", "http://[::1", "http://a b"}) {
    EXPECT_FALSE(parse_api_url(url)) << url;
  }
}

TEST(Degeneracy, CatchesWhatABrokenModelWrites) {
  const std::string prose = "Lighthouses guide ships along a dangerous coast, and each has its own signal. ";
  for (const auto& text :
       {said_again("!", 4), said_again("G", 30), said_again("\u7684", 10), said_again("0", 64),
        "Paris" + said_again(" of the", 14), prose + said_again("!", 25), prose + said_again(".", 200),
        prose + said_again("a\ufffd", 5)}) {
    EXPECT_TRUE(application::degeneracy(text)) << text;
  }
}

TEST(Degeneracy, LeavesHonestTextAlone) {
  for (const std::string& text :
       {std::string("42"), std::string("1111"), std::string("Paris!!!"), std::string("1,000,000,000,000,000"),
        "Title\n" + said_again("=", 80), "| a | b |\n" + said_again("|---", 20), std::string("caf\ufffd"),
        said_again("The tide comes in and goes out. ", 6)}) {
    EXPECT_EQ(application::degeneracy(text), std::nullopt) << text;
  }
}

} // namespace
} // namespace gpuvet::probe
