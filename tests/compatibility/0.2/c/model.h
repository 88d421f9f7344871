// The shared net with its stored weights, w = (2, -1) and b = 0, and two points to fit.
#ifndef MODEL_H
#define MODEL_H

#include "check.h"
#include "net_c.h"

extern net_params params;
extern net_grads grads;
extern net_state state;
extern net_prepared prepared;
extern net_workspace* workspace;
extern const net_inputs examples;

// Gives all of those their first values.
void start(void);

void use_calls(void);
void use_training(void);
void use_descriptor(void);

#endif
