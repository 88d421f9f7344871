ingot_add_graph(unreached_net GRAPH net.json NAME net)
ingot_add_test(unreached SOURCES unreached_test.cpp LIBRARIES unreached_net ingot::training)
