#pragma once

/// Makes a plain C++ function into a static native method of kerf.Native. Its JNI signature follows
/// from its own, so a Java declaration that differs is refused as the library loads.

#include <jni.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace kerf::jni {

/// Unwinds to Java, where an exception is already on its way.
struct JavaException : std::exception {};

/// The start of a direct java.nio.Buffer.
struct BufferStart {
  const char* address;
};

/// The number inside a java.io.FileDescriptor.
struct Descriptor {
  int number;
};

/// How a C++ type crosses: its Java type, that one's signature, and the conversions.
template <typename T>
struct Marshal;

template <typename T>
struct MarshalNumber {
  using Java = T;
  static T from_java(JNIEnv* /*env*/, T number) { return number; }
  static T to_java(JNIEnv* /*env*/, T number) { return number; }
};

template <>
struct Marshal<void> {
  using Java = void;
  static constexpr const char* kSignature = "V";
};

template <>
struct Marshal<jboolean> : MarshalNumber<jboolean> {
  static constexpr const char* kSignature = "Z";
};

template <>
struct Marshal<jint> : MarshalNumber<jint> {
  static constexpr const char* kSignature = "I";
};

template <>
struct Marshal<jlong> : MarshalNumber<jlong> {
  static constexpr const char* kSignature = "J";
};

/// Text crosses as bytes, since JNI's own strings are not in real UTF-8.
template <>
struct Marshal<std::string> {
  using Java = jbyteArray;
  static constexpr const char* kSignature = "[B";
  static std::string from_java(JNIEnv* env, Java array);
  static Java to_java(JNIEnv* env, const std::string& bytes);
};

template <>
struct Marshal<std::vector<std::string>> {
  using Java = jobjectArray;
  static constexpr const char* kSignature = "[[B";
  static std::vector<std::string> from_java(JNIEnv* env, Java array);
};

template <>
struct Marshal<std::vector<int64_t>> {
  using Java = jlongArray;
  static constexpr const char* kSignature = "[J";
  static std::vector<int64_t> from_java(JNIEnv* env, Java array);
  static Java to_java(JNIEnv* env, const std::vector<int64_t>& numbers);
};

template <>
struct Marshal<BufferStart> {
  using Java = jobject;
  static constexpr const char* kSignature = "Ljava/nio/Buffer;";
  static BufferStart from_java(JNIEnv* env, Java buffer);
};

/// A direct buffer on the memory itself.
template <>
struct Marshal<std::span<char>> {
  using Java = jobject;
  static constexpr const char* kSignature = "Ljava/nio/ByteBuffer;";
  static Java to_java(JNIEnv* env, std::span<char> memory);
};

template <>
struct Marshal<Descriptor> {
  using Java = jobject;
  static constexpr const char* kSignature = "Ljava/io/FileDescriptor;";
  static Descriptor from_java(JNIEnv* env, Java descriptor);
};

/// Throws the exception that is being handled as an OrtException.
void throw_in_java(JNIEnv* env, jclass natives) noexcept;

template <auto Function, typename = decltype(Function)>
struct Method;

template <auto Function, typename Result, typename... Arguments>
struct Method<Function, Result (*)(Arguments...)> {
  template <typename T>
  using Of = Marshal<std::remove_cvref_t<T>>;

  static typename Of<Result>::Java call(JNIEnv* env, jclass natives,
                                        typename Of<Arguments>::Java... arguments) noexcept {
    try {
      if constexpr (std::is_void_v<Result>) {
        Function(Of<Arguments>::from_java(env, arguments)...);
      } else {
        return Of<Result>::to_java(env, Function(Of<Arguments>::from_java(env, arguments)...));
      }
    } catch (...) {
      throw_in_java(env, natives);
    }
    return typename Of<Result>::Java();
  }

  static JNINativeMethod named(const char* name) {
    static const std::string signature =
        (std::string("(") + ... + Of<Arguments>::kSignature) + ")" + Of<Result>::kSignature;
    return {const_cast<char*>(name), const_cast<char*>(signature.c_str()),
            reinterpret_cast<void*>(call)};
  }
};

}  // namespace kerf::jni
