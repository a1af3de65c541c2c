#ifndef TRITON_AOT_POINTERS_1_HPP
#define TRITON_AOT_POINTERS_1_HPP
// Checks the element types of device pointers at compile time. Shared by every library that triton-aot-build makes.

namespace triton_aot {
inline namespace v1 {

inline constexpr int unknown_dtype = -1;

// Vendors' types are known by name, so that none of their headers is needed.
template <class Element> constexpr bool is_named(std::string_view name) {
    std::string_view text = __PRETTY_FUNCTION__, marker = "Element = ";
    text.remove_prefix(text.find(marker) + marker.size());
    return text.substr(0, text.find_first_of(";],")) == name;
}

template <class Element, class... Names> constexpr bool is_any_of(Names... names) { return (is_named<Element>(names) || ...); }

template <class E> constexpr int find_dtype() {
    static_assert(!std::is_pointer_v<E>, "this is the address of a pointer: pass the pointer itself");
    static_assert(!is_any_of<E>("CUstream_st", "ihipStream_t"), "this is a stream, which comes first in the call");
    if constexpr (std::is_same_v<E, bool>) return TRITON_AOT_I1;
    else if constexpr (std::is_same_v<E, float>) return TRITON_AOT_FP32;
    else if constexpr (std::is_same_v<E, double>) return TRITON_AOT_FP64;
    else if constexpr (std::is_integral_v<E> && !std::is_same_v<E, char>)
        return (std::is_signed_v<E> ? TRITON_AOT_I8 : TRITON_AOT_U8) + (sizeof(E) > 1) + (sizeof(E) > 2) + (sizeof(E) > 4);
    else if constexpr (is_any_of<E>("__half", "_Float16", "__fp16", "c10::Half", "cutlass::half_t")) return TRITON_AOT_FP16;
    else if constexpr (is_any_of<E>("__nv_bfloat16", "__hip_bfloat16", "hip_bfloat16", "__bf16", "c10::BFloat16", "cutlass::bfloat16_t"))
        return TRITON_AOT_BF16;
    else if constexpr (is_any_of<E>("__nv_fp8_e4m3", "__hip_fp8_e4m3", "c10::Float8_e4m3fn", "cutlass::float_e4m3_t"))
        return TRITON_AOT_FP8E4NV;
    else if constexpr (is_any_of<E>("__nv_fp8_e5m2", "__hip_fp8_e5m2", "c10::Float8_e5m2", "cutlass::float_e5m2_t"))
        return TRITON_AOT_FP8E5;
    else if constexpr (is_any_of<E>("__hip_fp8_e4m3_fnuz", "c10::Float8_e4m3fnuz")) return TRITON_AOT_FP8E4B8;
    else if constexpr (is_any_of<E>("__hip_fp8_e5m2_fnuz", "c10::Float8_e5m2fnuz")) return TRITON_AOT_FP8E5B16;
    else return unknown_dtype;
}

// The triton_aot_dtype of an element type. Specialise it to have a type of your own checked.
template <class Element> inline constexpr int dtype_of = find_dtype<Element>();

// A pointer parameter. `Pointee` is what the C function points to, and `Dtype` is unknown for a type variable.
template <class Pointee, int Dtype> struct pointer {
    Pointee *address = nullptr;

    pointer(std::nullptr_t) {}
    template <class Element> pointer(Element *given) {
        using plain = std::remove_cv_t<Element>;
        static_assert(Dtype != unknown_dtype || dtype_of<plain> == unknown_dtype,
                      "this pointer shows its type variable: leave the triton_aot_dtype out of the call");
        static_assert(Dtype == unknown_dtype || dtype_of<plain> == Dtype ||
                          (dtype_of<plain> == unknown_dtype && (std::is_void_v<plain> || std::is_void_v<Pointee>)),
                      "this pointer's element type is not the one in the kernel's signature");
        static_assert(std::is_const_v<Pointee> || !std::is_const_v<Element>,
                      "the kernel may write through this pointer, so it cannot be const");
        address = static_cast<Pointee *>(const_cast<void *>(static_cast<const void *>(given)));
    }
};

template <class Pointer> inline constexpr int pointee_dtype = dtype_of<std::remove_cv_t<std::remove_pointer_t<Pointer>>>;

// The value of a type variable. `Built` has a bit for each value that the library has. If all its pointers are null, any
// value will do, unless it `MattersAlone`.
template <unsigned Built, bool MattersAlone, class... Pointers> constexpr triton_aot_dtype deduce() {
    static_assert(!(std::is_integral_v<Pointers> || ...), "a number, or NULL, is where a pointer goes: for None, write nullptr");
    constexpr int found = [] {
        int first = unknown_dtype;
        ((first = first == unknown_dtype ? pointee_dtype<Pointers> : first), ...);
        return first;
    }();
    constexpr bool is_unused = !MattersAlone && (std::is_null_pointer_v<Pointers> && ...);
    static_assert(found != unknown_dtype || is_unused, "no pointer shows this type variable: pass its triton_aot_dtype");
    static_assert(((pointee_dtype<Pointers> == found || pointee_dtype<Pointers> == unknown_dtype) && ...),
                  "these pointers share a type variable, but differ in their element types");
    static_assert(found == unknown_dtype || (Built >> (found & 31) & 1), "this element type is not among the CHOICES");
    return static_cast<triton_aot_dtype>(found == unknown_dtype ? __builtin_ctz(Built) : found);
}

// A function's result whose type differs among calls. `Possible` has a bit for each type that it may have.
template <unsigned Possible> struct varying_result {
    void *address = nullptr;

    varying_result(std::nullptr_t) {}
    template <class Element> varying_result(Element *given) : address(given) {
        static_assert(dtype_of<Element> == unknown_dtype || (Possible >> (dtype_of<Element> & 31) & 1),
                      "no call gives this result this element type");
    }
};

} // namespace v1
} // namespace triton_aot

#endif
