package api

import (
	"net/http"

	"aftersave/internal/images/storage"
	"aftersave/latency"
	"aftersave/product"
)

const (
	productPath         = "/products/{id}"
	externalProductPath = "/products/external/{external_id}"
)

// productRoutes serves /products and /categories.
type productRoutes struct {
	*Server
	catalog  *product.Catalog
	store    *storage.Store
	recorder *latency.Recorder
}

// RegisterProductRoutes registers the routes that read and save products.
func (s *Server) RegisterProductRoutes(catalog *product.Catalog, store *storage.Store, recorder *latency.Recorder) {
	routes := productRoutes{Server: s, catalog: catalog, store: store, recorder: recorder}
	for _, route := range listSaveRoutes() {
		s.registerRawRoute(s.describeSaveRoute(route), routes.newSaveHandler(route.baseChange))
	}
	routes.registerReadRoutes()
}

// saveRoute is a route that calls Catalog.Save.
type saveRoute struct {
	operationID     string
	summary         string
	method          string
	path            string
	successStatuses []int
	// baseChange has the fields that do not come from the request.
	baseChange product.Change
}

func listSaveRoutes() []saveRoute {
	return []saveRoute{
		{
			operationID: "create-product", summary: "Create a product",
			method: http.MethodPost, path: "/products", successStatuses: []int{http.StatusCreated},
			baseChange: product.Change{Op: product.Create},
		},
		{
			operationID: "patch-product", summary: "Update the given fields",
			method: http.MethodPatch, path: productPath, successStatuses: []int{http.StatusOK},
			baseChange: product.Change{Op: product.Patch},
		},
		{
			operationID: "delete-product", summary: "Delete a product",
			method: http.MethodDelete, path: productPath, successStatuses: []int{http.StatusNoContent},
			baseChange: product.Change{Op: product.Delete},
		},
		{
			operationID: "put-external-product", summary: "Create or replace by external id",
			method: http.MethodPut, path: externalProductPath,
			successStatuses: []int{http.StatusOK, http.StatusCreated},
			baseChange:      product.Change{Op: product.Replace},
		},
		{
			operationID: "patch-external-product", summary: "Update the given fields, by external id",
			method: http.MethodPatch, path: externalProductPath, successStatuses: []int{http.StatusOK},
			baseChange: product.Change{Op: product.Patch},
		},
		{
			operationID: "delete-external-product", summary: "Delete by external id",
			method: http.MethodDelete, path: externalProductPath, successStatuses: []int{http.StatusNoContent},
			baseChange: product.Change{Op: product.Delete},
		},
		{
			operationID: "add-images", summary: "Append images to a product",
			method: http.MethodPost, path: productPath + "/images", successStatuses: []int{http.StatusCreated},
			baseChange: product.Change{Op: product.Patch, AddImages: true},
		},
		{
			operationID: "remove-image", summary: "Remove an image",
			method: http.MethodDelete, path: productPath + "/images/{image}",
			successStatuses: []int{http.StatusNoContent},
			baseChange:      product.Change{Op: product.Patch},
		},
	}
}
