SELECT id / 2, total % 7, -total, ROUND(total / 3, 1), POWER(id, 2), LOG(100), CAST(total AS DECIMAL(6, 0)) FROM orders ORDER BY id
SELECT c.id, o.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id ORDER BY o.id DESC, c.id
SELECT LENGTH(name), CHAR_LENGTH(name), CONCAT(name, NULL), LEFT(name, 2), POSITION('n' IN name) FROM customers ORDER BY id
SELECT id, 'a\\b' FROM customers WHERE name LIKE '%0!%' ESCAPE '!' OR name = 'Ann O''Neil' ORDER BY id LIMIT 1 OFFSET 1
SELECT id, RANK() OVER (ORDER BY total), SUM(total) OVER (ORDER BY id ROWS 1 PRECEDING), LAG(total) OVER (ORDER BY id) FROM orders ORDER BY id
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT i FROM n EXCEPT SELECT id FROM orders
SELECT STDDEV(total), VARIANCE(total), COUNT(DISTINCT customer_id), GREATEST(1, NULL) FROM orders
SELECT order_id, name FROM items JOIN (SELECT id AS product_id, name FROM products) AS p USING (product_id) ORDER BY 1, 2
