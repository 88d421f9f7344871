INGOT := $(shell pkg-config --variable=ingot ingot)
CXXFLAGS += -std=c++20 $(shell pkg-config --cflags ingot) $(shell pkg-config --variable=graph_flags ingot)

saver: saver.cpp generated/first.cpp
	$(CXX) $(CXXFLAGS) -Igenerated $^ $(shell pkg-config --libs ingot) -o $@

generated/first.cpp: first/graph.json
	$(INGOT) compile $< --name first -o generated
