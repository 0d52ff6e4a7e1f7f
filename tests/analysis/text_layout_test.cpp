#include "analysis/render/text_layout.h"

#include <gtest/gtest.h>

#include "analysis/render/figures.h"
#include "records/text.h"

namespace ktoll {
namespace {

TEST(Figures, KeepTheDigitsThatTheIntervalSupports) {
  EXPECT_EQ(significant(12345), "12,300");
  EXPECT_EQ(significant(99.97), "100");
  EXPECT_EQ(significant(-0.04561), "-0.0456");
  EXPECT_EQ(supported_by(1234.56, 200), "1,230");
  EXPECT_EQ(supported_by(1234.56, 0.5), "1,234.6");
  EXPECT_EQ(duration_text(999.9), "1.00 µs");
  EXPECT_EQ(signed_percent(0.0472), "+4.7%");
}

TEST(TextTable, ALongNameTakesItsOwnLineSoThatTheTableFits) {
  const std::string long_name(60, 'n');
  const std::string figure(50, '1');
  TextTable table({{"name"}, {"ns", Align::right}, {"verdict"}});
  table.add({"short", figure, "worse"});
  table.add({long_name, figure, "better"});
  const std::string text = table.text();
  for (const auto line : split(text, "\n")) EXPECT_LE(line.size(), page_columns) << text;
  EXPECT_TRUE(contains(text, '\n' + long_name + '\n'));
  EXPECT_EQ(split(text, "\n").size(), 5U);
}

}  // namespace
}  // namespace ktoll
