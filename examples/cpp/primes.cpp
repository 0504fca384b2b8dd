/* Measures itself. Under `jouletap run`, its regions are shown too. */
#include <jouletap/jouletap.hpp>

#include <algorithm>
#include <iostream>

static std::vector<bool> sieve(size_t limit)
{
    jouletap::region guard("sieve");
    std::vector<bool> prime(limit, true);

    prime[0] = prime[1] = false;
    for (size_t factor = 2; factor * factor < limit; factor++)
        for (size_t multiple = factor * factor; prime[factor] && multiple < limit;
             multiple += factor)
            prime[multiple] = false;
    return prime;
}

static long count_primes(size_t limit)
{
    jouletap::region guard("below " + std::to_string(limit));
    std::vector<bool> prime = sieve(limit);
    long count = std::count(prime.begin(), prime.end(), true);

    jouletap::work(static_cast<double>(count), "prime");
    return count;
}

int main()
{
    try {
        jouletap::meter meter;
        jouletap::span span(meter);
        long count = count_primes(1000000);
        const jtap_energy &total = span.update().total();

        std::cout << total.joules << " -" << total.plus_minus - total.skew << " +"
                  << total.plus_minus << " J (" << meter.basis().name << ") for " << count
                  << " primes\n";
    } catch (const jouletap::error &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
