// Continues a prompt greedily, and prints each new token's number. No Python runs.
#include <chrono>
#include <filesystem>
#include <iostream>

#include "ops.triton.h"
#include "weights.h"

const char *const usage = "usage: decoder WEIGHTS [--count N] [--graph] [--tuning FILE] TOKEN...";

struct Options {
    std::string weights, tuning;
    size_t count = 16;
    bool graph = false;
    std::vector<int32_t> prompt;
};

int32_t number(const std::string &text, size_t limit) {
    bool digits = !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == text.npos;
    if (digits && std::stoul(text) < limit) return std::stoi(text);
    throw std::runtime_error("'" + text + "' is not a number below " + std::to_string(limit) + "\n" + usage);
}

Options parse(int argc, char **argv) {
    Options options;
    for (int i = 2; i < argc; i++) {
        std::string word = argv[i];
        if (word == "--graph") options.graph = true;
        else if (word == "--count" && i + 1 < argc) options.count = number(argv[++i], 131072);
        else if (word == "--tuning" && i + 1 < argc) options.tuning = argv[++i];
        else options.prompt.push_back(number(word, shape.vocabulary));
    }
    if (options.prompt.empty() || options.count == 0) throw std::runtime_error(usage);
    options.weights = argv[1];
    return options;
}

void check(int status) {
    if (status != 0) throw std::runtime_error(ops_last_error());
}

void generate(const Options &options) {
    const Weights w(options.weights);
    const size_t context = options.prompt.size() + options.count, cache = context * shape.layers * shape.kv_heads * shape.head;
    auto tokens = allocate<int32_t>(context + 1), position = allocate<int32_t>(1);
    auto keys = allocate(cache), values = allocate(cache);
    auto logits = allocate<float>(shape.vocabulary);
    void *stream = nullptr, *graph = nullptr;
    check_driver(triton_aot_stream_create(&stream));

    auto with_arguments = [&](auto function) {
        check(function(tokens.get(), position.get(), keys.get(), values.get(), w.frequencies.get(), w.embedding.get(),
                       w.attention_norm.get(), w.qkv.get(), w.attention_out.get(), w.mlp_norm.get(), w.gate_up.get(),
                       w.down.get(), w.final_norm.get(), w.unembedding.get(), w.eps));
    };
    auto step = [&](auto entry) { with_arguments([&](auto... each) { return entry(stream, each..., logits.get(), context); }); };
    auto rewind = [&] {
        check_driver(triton_aot_memset(stream, position.get(), 0, sizeof(int32_t)));
        check_driver(triton_aot_memset(stream, tokens.get(), -1, (context + 1) * sizeof(int32_t)));
        check_driver(triton_aot_copy_to_device(stream, tokens.get(), options.prompt.data(), options.prompt.size() * sizeof(int32_t)));
    };

    if (std::filesystem::exists(options.tuning)) {
        check(ops_aot_load_tuning(options.tuning.c_str()));
    } else if (!options.tuning.empty()) {
        rewind();
        step(ops_step_tune);
        check(ops_aot_save_tuning(options.tuning.c_str()));
    }

    // Steps run one after another, so one block serves the temporaries of all, and a graph needs no allocation nodes.
    size_t bytes = 0;
    with_arguments([&](auto... each) { return ops_aot_shapes_step(each..., context, nullptr, &bytes); });
    auto workspace = allocate<char>(bytes);
    auto lend = [](void *block, void **memory, size_t, size_t, void *) { return *memory = block, 0; };
    const triton_aot_allocator allocator = {lend, nullptr, workspace.get()};
    ops_aot_set_allocator(&allocator);

    rewind();
    if (options.graph) {
        check_driver(triton_aot_graph_begin(stream));
        step(ops_step);
        check_driver(triton_aot_graph_end(stream, &graph));
    }
    std::chrono::steady_clock::time_point first_token;
    for (size_t next = 1; next < context; next++) {
        graph ? check_driver(triton_aot_graph_launch(stream, graph)) : step(ops_step);
        if (next < options.prompt.size()) continue;
        int32_t token = 0;
        check_driver(triton_aot_copy_to_host(stream, &token, tokens.get() + next, sizeof token));
        std::cout << token << std::endl;
        if (next == options.prompt.size()) first_token = std::chrono::steady_clock::now();
    }
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - first_token;
    if (options.count > 1) std::cerr << (options.count - 1) / seconds.count() << " tokens/s\n";
    check_driver(triton_aot_graph_destroy(graph));
    check_driver(triton_aot_stream_destroy(stream));
}

int main(int argc, char **argv) try {
    generate(parse(argc, argv));
} catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
