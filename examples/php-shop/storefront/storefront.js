// Applies a filter as soon as it changes, and suggests names in the search box. The page also works without this.
const filters = document.querySelector('.filters');
filters?.addEventListener('change', () => filters.requestSubmit());

const searchInput = document.querySelector('.search input');
searchInput.addEventListener('input', async () => {
  const query = searchInput.value;
  const names = await (await fetch(`/storefront/suggest.php?${new URLSearchParams({ q: query })}`)).json();
  if (query === searchInput.value) searchInput.list.replaceChildren(...names.map((name) => new Option(name)));
});
