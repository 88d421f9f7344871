// host global|local LIBRARY...
#include <dlfcn.h>

#include <string_view>

int main(int count, char** words) {
  const int scope = std::string_view(words[1]) == "global" ? RTLD_GLOBAL : RTLD_LOCAL;
  for (int i = 2; i < count; ++i) {
    void* library = dlopen(words[i], RTLD_NOW | scope);
    if (library == nullptr) return 1;
    reinterpret_cast<void (*)()>(dlsym(library, "describe"))();
  }
}
