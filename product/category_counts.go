package product

// categoryCounter computes the counts of all categories from rows that each stand for some published products.
type categoryCounter struct {
	// ancestorIDs maps the id of each category to that id and those of its ancestors.
	ancestorIDs map[int64][]int64
	counts      map[int64]*Category
	// countedGroups has an element for each category whose GroupCount includes a group.
	countedGroups map[groupInCategory]bool
}

type groupInCategory struct {
	groupID    string
	categoryID int64
}

func newCategoryCounter(rows []categoryRow) *categoryCounter {
	counter := &categoryCounter{
		ancestorIDs:   make(map[int64][]int64, len(rows)),
		counts:        make(map[int64]*Category, len(rows)),
		countedGroups: map[groupInCategory]bool{},
	}
	idsByPath := make(map[string]int64, len(rows))
	for _, row := range rows {
		idsByPath[row.Path] = row.ID
	}
	for _, row := range rows {
		counter.counts[row.ID] = &Category{ID: row.ID, Path: row.Path}
		for path := range IterateAncestorPaths(row.Path) {
			counter.ancestorIDs[row.ID] = appendNonZero(counter.ancestorIDs[row.ID], idsByPath[path])
		}
	}
	return counter
}

// addFirstCategory counts productCount products whose first category is categoryID, as if none were in a group.
func (c *categoryCounter) addFirstCategory(categoryID, productCount int64) {
	for _, id := range c.ancestorIDs[categoryID] {
		c.counts[id].Total += productCount
		c.counts[id].GroupCount += productCount
		if id == categoryID {
			c.counts[id].Direct += productCount
		}
	}
}

// mergeGroup corrects GroupCount for productCount variants of groupID that addFirstCategory has counted.
func (c *categoryCounter) mergeGroup(groupID string, categoryID, productCount int64) {
	for _, id := range c.ancestorIDs[categoryID] {
		c.counts[id].GroupCount -= productCount
		c.countGroup(groupID, id)
	}
}

// countGroup adds a product to the GroupCount of categoryID, unless that already includes its group.
func (c *categoryCounter) countGroup(groupID string, categoryID int64) {
	if groupID != "" {
		key := groupInCategory{groupID: groupID, categoryID: categoryID}
		if c.countedGroups[key] {
			return
		}
		c.countedGroups[key] = true
	}
	c.counts[categoryID].GroupCount++
}

// addOtherCategories counts one product in its categories after the first, and once in each category above them.
func (c *categoryCounter) addOtherCategories(p multiCategoryProduct) {
	isCounted := map[int64]bool{}
	for _, id := range c.ancestorIDs[p.firstCategoryID] {
		isCounted[id] = true
	}
	for _, categoryID := range p.otherCategoryIDs {
		for _, id := range c.ancestorIDs[categoryID] {
			if id == categoryID {
				c.counts[id].Direct++
			}
			if !isCounted[id] {
				isCounted[id] = true
				c.counts[id].Total++
				c.countGroup(p.groupID, id)
			}
		}
	}
}
