find_package(ZLIB REQUIRED)
add_library(fashion_mnist_data STATIC dataset.cpp)
target_link_libraries(fashion_mnist_data PUBLIC sample_common PRIVATE ZLIB::ZLIB)

# Both graphs take the name `net`, so one main.cpp trains either.
ingot_add_graph(fashion_mnist_mlp_graph GRAPH mlp.json NAME net)
add_executable(fashion_mnist main.cpp)
target_link_libraries(fashion_mnist PRIVATE fashion_mnist_mlp_graph fashion_mnist_data ingot::training)

ingot_add_graph(fashion_mnist_cnn_graph GRAPH cnn.json NAME net)
add_executable(fashion_mnist_cnn main.cpp)
target_link_libraries(fashion_mnist_cnn PRIVATE fashion_mnist_cnn_graph fashion_mnist_data ingot::training)
