// Arm NN includes this. Its one function came with API 26.
#pragma once
