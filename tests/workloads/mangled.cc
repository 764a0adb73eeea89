/* Faults in a member of a class template, on a variable in a namespace. */
#include "refault.h"

namespace shop
{
alignas(PAGE) char shelves[PAGE];

template <typename Item> struct Basket {
	KEEP static void fill(Item *page)
	{
		REFAULT_BY_WRITING(page);
	}
};
} // namespace shop

int main()
{
	shop::Basket<char>::fill(shop::shelves);
}
