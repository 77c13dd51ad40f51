#include <cstdlib>

#include "support.hpp"

namespace {

class Loader : public testing::Test {
 protected:
  void TearDown() override { setenv("FIELDFOLD_LIBRARY", real_.c_str(), 1); }

  const std::string real_ = std::getenv("FIELDFOLD_LIBRARY");
};

auto loading(const std::string& path) {
  return [path] { const fieldfold::Library library(path); };
}

TEST_F(Loader, EachFailureHasItsStatusAndNamesThePath) {
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_LIBRARY_NOT_FOUND, "./absent.so", loading("./absent.so")));
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_LIBRARY_FOREIGN, FOREIGN_LIBRARY, loading(FOREIGN_LIBRARY)));
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_LIBRARY_TOO_OLD, OLD_LIBRARY, loading(OLD_LIBRARY)));
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_LIBRARY_NOT_FOUND, "xxx", loading(std::string(5000, 'x'))));
}

TEST_F(Loader, ALongerTableIsAccepted) { EXPECT_NO_THROW(loading(NEWER_LIBRARY)()); }

TEST_F(Loader, APathComesBeforeTheEnvironmentWhichIsNeverPassedOver) {
  setenv("FIELDFOLD_LIBRARY", "./absent.so", 1);
  EXPECT_FALSE(fieldfold::Library(real_).version().empty());
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_LIBRARY_NOT_FOUND, "FIELDFOLD_LIBRARY", loading("")));
}

TEST_F(Loader, WithNothingNamedTheSystemSearches) {
  setenv("FIELDFOLD_LIBRARY", "", 1);
  EXPECT_NE(fieldfold::Library().schema().find("averages"), std::string::npos);
}

TEST_F(Loader, AFailureLeavesNothingLoaded) {
  fieldfold_library library;
  ASSERT_EQ(fieldfold_load(&library, OLD_LIBRARY), FIELDFOLD_ERROR_LIBRARY_TOO_OLD);
  EXPECT_EQ(library.api, nullptr);
  EXPECT_EQ(dlopen(OLD_LIBRARY, RTLD_NOW | RTLD_NOLOAD), nullptr);
  fieldfold_unload(&library);
}

}  // namespace
