// RUN: %verify -ferror-limit=0 %{cpu} %s -DFITTING -Xclang -verify=fitting
// RUN: %verify -ferror-limit=0 %{cpu} %s
#include <ferry/algorithm.hpp>

#include <list>
#include <string>

using ferry::par;

#ifndef FITTING
void unfit(std::list<int>& chain, std::vector<std::string>& words, std::vector<int>& x) {
  std::fill(par, chain.begin(), chain.end(), 1);                  // expected-error {{cannot go straight to any element}}
  std::copy(par, x.begin(), x.end(), std::back_inserter(x));      // expected-error {{back_insert_iterator}}
  std::sort(par, words.begin(), words.end());                     // expected-error {{which are not plain data}}
  std::sort(par, x.begin(), x.end(), [](int a) { return a > 0; }); // expected-error {{has no form of this algorithm}}
}
#else
void racing(std::vector<int>& x, int& last) {
  std::for_each(par, x.begin(), x.end(), [&](int value) { last = value - last; }); // fitting-error {{race}}
}
#endif
