#pragma once
#define SIZE 4
int total;
